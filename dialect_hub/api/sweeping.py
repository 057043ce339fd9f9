"""Running every combination of some settings, into one table."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from tqdm import tqdm

from dialect_hub import __version__
from dialect_hub.api.inputs import labelled, place, recognizer_label, training_inputs, with_speech
from dialect_hub.corpora.balancing import cap_dialects
from dialect_hub.corpora.columns import PROVENANCE
from dialect_hub.corpora.schema import SPLITS, Reading
from dialect_hub.corpora.sources import read_rows, select
from dialect_hub.errors import DialectHubError
from dialect_hub.experiments import splits
from dialect_hub.experiments.held_out import Bench, Fit, Levels
from dialect_hub.experiments.plan import Run, listed, plan_runs, read_config
from dialect_hub.experiments.results import MEASURES, SweepFolder, mark_best, measure
from dialect_hub.experiments.tracking import Tracker
from dialect_hub.recognizers.recognizer import Recognizer
from dialect_hub.systems import FusionSystem, System
from dialect_hub.systems.joining import Numbers

log = logging.getLogger(__name__)

_IDENTITY = ("id", "speaker_id", "recording_id", "place", "dialect", "audio_key", *PROVENANCE)
_ALWAYS_SHOWN = {"ngrams": "ngrams", "tfidf": "tfidf", "train_join": "join", "augment": "augment"}


def sweep(
    config: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    jobs: int | None = None,
    track: str | None = None,
    project: str = "dialect-hub",
) -> pd.DataFrame:
    """Run a config, given as a TOML file or a dict. Runs that ``out`` already holds are reused.

    Returns the table that is also written to ``results.csv``: a row for each run and test join.
    ``best`` marks the best validation score for each split, corpus size and test join.

    Parameters
    ----------
    jobs
        How many runs go at once. By default, one on each core.
    track
        ``trackio`` or ``wandb``, to log the runs there under ``project``.
    """
    config = config if isinstance(config, Mapping) else read_config(Path(config))
    runs, tracker = plan_runs(config), Tracker(track, project) if track else None
    if "data" not in config or not listed(config["data"]):
        raise DialectHubError('The sweep names no data. Add a line such as data = "phones".')
    lines: list[dict[str, Any]] = []
    names: dict[int | str, pd.Series[str]] = {}
    (folder := SweepFolder(Path(out))).check()
    for recognizer, rows, reading in _versions(config, runs):
        # Every recognizer's rows take the splits of the first, so that they can be compared.
        for seed in {run.split_seed for run in runs} - set(names):
            names[seed] = splits.name_splits(
                rows, seed, listed(config.get("ratios", splits.RATIOS))
            )
        absent = ~rows["id"].isin(names[runs[0].split_seed].index)
        if absent.all():
            raise DialectHubError(f"The rows of {recognizer} are not those of the first data.")
        rows = reading.drop(rows, absent, "absent from the first data")
        rows = with_speech(rows, _reader(runs).reads(rows), reading)
        bench = Bench(rows, [place(run.system, "auto") for run in runs], jobs)
        with folder:
            lines += _run_all(bench, runs, names, recognizer, folder, tracker)
    table = pd.DataFrame(lines)
    settings = [name for name in table.columns if name not in (*MEASURES, "test_join", "error")]
    table = table.reindex(columns=[*settings, "test_join", *MEASURES, "error"])
    table = table.convert_dtypes().astype(
        {name: "Int64" if name[-2:] == "_n" else float for name in MEASURES}
    )
    table.insert(len(table.columns) - 1, "best", mark_best(table))
    with folder:
        folder.finish(table)
    return table


def _reader(runs: Sequence[Run]) -> FusionSystem:
    """A system that reads what any of the runs reads."""
    kinds = {repr((run.system_name, getattr(run.system, "column", 0))): run.system for run in runs}
    return FusionSystem(systems=list(kinds.values()))


def _versions(
    config: Mapping[str, Any], runs: Sequence[Run]
) -> Iterator[tuple[str, pd.DataFrame, Reading]]:
    """Each recognizer's name and rows."""
    used: list[str] = []
    for data in listed(config["data"]):
        reading = Reading.of(config.get("columns"), ())
        given = labelled(select(read_rows(data, reading), config.get("where", ())), reading)
        for name in listed(config.get("recognizer")):
            recognizers = [] if name is None else [Recognizer(name)]
            rows, _ = training_inputs(given, [], recognizers, _reader(runs), reading)
            named = Path(data).stem if isinstance(data, str | Path) else "data"
            used.append(recognizer_label(rows, named, used))
            yield used[-1], rows, reading


def _run_all(
    bench: Bench,
    runs: Sequence[Run],
    names: Mapping[int | str, "pd.Series[str]"],
    recognizer: str,
    folder: SweepFolder,
    tracker: Tracker | None,
) -> Iterator[dict[str, Any]]:
    rows = bench.rows.reset_index(drop=True)
    read = rows.columns.intersection([*_IDENTITY, "phones", "text", *_reader(runs).reads(rows)])
    content = pd.util.hash_pandas_object(
        rows[read.drop(["phone_states", "cepstra"], errors="ignore")]
    )
    data = _digest(content.to_numpy().tobytes(), list(read), "phone_confidences" in rows)
    parts = {
        (seed, size): _positions(rows, names[seed], size)
        for seed, size in dict.fromkeys((run.split_seed, run.rows_per_dialect) for run in runs)
    }
    digests = {key: _digest(*(part.tobytes() for part in found)) for key, found in parts.items()}
    keys = [
        _digest(data, digests[run.split_seed, run.rows_per_dialect], run.system, run.test_joins)
        for run in runs
    ]
    figures = {key: folder.recall(key) for key in keys}
    waiting = list(
        {key: run for key, run in zip(keys, runs, strict=True) if figures[key] is None}.items()
    )
    log.info("%s: %d runs, %d done before.", recognizer, len(figures), len(figures) - len(waiting))
    fits, errors = [], {}
    for _, run in waiting:
        train, *tests = parts[run.split_seed, run.rows_per_dialect]
        joins = [size for size in run.test_joins if isinstance(size, int)]
        fits.append(Fit(run.system, train, tests, joins))
    for number, found in tqdm(bench.run(fits), total=len(fits), unit="run", disable=None):
        key, run = waiting[number]
        if isinstance(found, DialectHubError):
            log.warning("%s with %s failed: %s", run.system_name, run.settings, found)
            errors[key] = str(found)
            continue
        folder.keep(key, measured := _figures(run, found))
        figures[key] = measured
        if tracker:
            tracker.log(f"{run.system_name}-{key[:8]}", _describe(run, recognizer), measured)
    for key, run in zip(keys, runs, strict=True):
        for join in run.test_joins:
            values = (figures[key] or {}).get(str(join), {})
            yield (
                _describe(run, recognizer) | {"test_join": join, "error": errors.get(key)} | values
            )


def _positions(rows: pd.DataFrame, names: "pd.Series[str]", size: int | str) -> list[Numbers]:
    """The training rows, the validation rows, and the test rows if there are any."""
    split = names.reindex(rows["id"]).to_numpy()
    train, *held_out = (np.flatnonzero(split == name) for name in SPLITS)
    if not len(train) or not len(held_out[0]):
        raise DialectHubError("No training or no validation row holds speech. Check the splits.")
    if isinstance(size, int):
        train = cap_dialects(rows.iloc[train], size, Reading()).index.to_numpy()
    return [train, *(part for part in held_out if len(part))]


def _figures(run: Run, found: list[Levels]) -> dict[str, dict[str, Any]]:
    figures: dict[str, dict[str, Any]] = {}
    for split, levels in zip(SPLITS[1:], found, strict=False):
        for name in levels.keys() & map(str, run.test_joins):
            figures.setdefault(name, {}).update(measure(split, levels[name]))
    return figures


def _describe(run: Run, recognizer: str) -> dict[str, Any]:
    own = run.system.get_params(deep=False)
    settings = {name: own[key] for name, key in _ALWAYS_SHOWN.items() if key in own} | run.settings
    for name, value in settings.items():
        if isinstance(own.get(name), tuple):
            settings[name] = "+".join(map(str, listed(value)))
    return {
        **({"series": run.series} if run.series else {}),
        "recognizer": recognizer,
        "system": run.system_name,
        **settings,
        "rows_per_dialect": run.rows_per_dialect,
        "split_seed": run.split_seed,
    }


def _digest(*values: Any) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, bytes):
            return xxhash.xxh3_64_hexdigest(value)
        return (
            [value.name, value.get_params(deep=False)] if isinstance(value, System) else repr(value)
        )

    return xxhash.xxh3_64_hexdigest(json.dumps([__version__, values], default=plain).encode())
