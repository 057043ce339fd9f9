"""Running every combination of some settings, into one table."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.cross_validation import CrossValidator
from dialect_hub.evaluation.sweeps import splits
from dialect_hub.evaluation.sweeps.engine import run_all, union_of
from dialect_hub.evaluation.sweeps.plan import as_list, plan_runs, read_config
from dialect_hub.evaluation.sweeps.results import MEASURES, SweepFolder, mark_best
from dialect_hub.evaluation.sweeps.tracking import Tracker
from dialect_hub.features.frontend import drop_empty
from dialect_hub.features.phones import recognizer_label
from dialect_hub.systems import System
from dialect_hub.workflows.train import to_device, with_features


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
    if "data" not in config or not as_list(config["data"]):
        raise DialectHubError('The sweep names no data. Add a line such as data = "phones".')
    lines: list[dict[str, Any]] = []
    names: dict[int | str, pd.Series[str]] = {}
    (folder := SweepFolder(Path(out))).check()
    for recognizer, corpus in _corpora_by_recognizer(config, reader := union_of(runs)):
        rows = corpus.rows
        # Every recognizer's rows take the splits of the first, so that they can be compared.
        for seed in {run.split_seed for run in runs} - set(names):
            ratios = as_list(config.get("ratios", splits.RATIOS))
            names[seed] = splits.name_splits(rows, seed, ratios)
        absent = ~rows["id"].isin(names[runs[0].split_seed].index)
        if absent.all():
            raise DialectHubError(f"The rows of {recognizer} are not those of the first data.")
        corpus = drop_empty(corpus.drop(absent, "absent from the first data"), reader.reads(rows))
        systems = [to_device(run.system, "auto") for run in runs]
        validator = CrossValidator(corpus.rows, systems, jobs)
        with folder:
            lines += run_all(validator, runs, names, recognizer, folder, tracker)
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


def _corpora_by_recognizer(
    config: Mapping[str, Any], reader: System
) -> Iterator[tuple[str, Corpus]]:
    """Each recognizer's name and rows."""
    used, columns = list[str](), config.get("columns")
    for data in as_list(config["data"]):
        given = Corpus.read(data, config.get("where", ()), columns).labelled()
        for name in as_list(config.get("recognizer")):
            corpus, _ = with_features(given, reader, [name] if name else [], columns=columns)
            used.append(recognizer_label(corpus, used))
            yield used[-1], corpus
