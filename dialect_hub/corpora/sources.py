"""Reading whatever a user gives as data, and choosing rows from it."""

import contextlib
import itertools
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from dialect_hub.corpora.columns import find_column
from dialect_hub.corpora.layouts import LAYOUTS
from dialect_hub.corpora.layouts.files import entries, table_rows
from dialect_hub.corpora.paths import relocate
from dialect_hub.corpora.schema import (
    Reading,
    label_key,
    recode,
    split_name,
    standardize,
    strings,
    validate,
)
from dialect_hub.corpora.tables.arrow import from_arrow
from dialect_hub.errors import DialectHubError, some
from dialect_hub.storage import HUB_ID, cards
from dialect_hub.storage.credits import stated_in, with_credit
from dialect_hub.storage.dataset_cards import FORMAT_VERSION
from dialect_hub.storage.folders import check_format

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

log = logging.getLogger(__name__)

Data: TypeAlias = "str | Path | pd.DataFrame | Dataset | DatasetDict"
"""A dataset folder, a table file, a corpus folder, a Hub id, or a table in memory."""


def read_rows(data: Data, reading: Reading) -> pd.DataFrame:
    """Read any source into the standard table."""
    source = str(data) if isinstance(data, str | Path) else "the data"
    if isinstance(data, pd.DataFrame):
        rows = standardize(
            data.set_axis(range(1, len(data) + 1)), source, [Path()], reading.columns
        )
    elif not isinstance(data, str | Path):
        rows = _from_datasets(data, source, reading)
    elif (path := Path(data).expanduser()).is_dir():
        rows = _from_folder(path, reading)
    elif path.exists() and (found := corpus_of_table(path)):
        rows = _credited(found[0].read_table(found[1], path, reading), *found)
    elif path.exists():
        rows = table_rows(path, reading)
    else:
        rows = _from_hub(source, reading)
    rows = validate(rows, source)
    if reading.audio_roots and "audio" in rows:
        rows["audio"] = relocate(rows["audio"], reading.audio_roots)
    return rows


def select(rows: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """Keep the rows that meet every condition, each ``COLUMN=A,B`` or ``COLUMN!=A,B``."""
    for condition in [conditions] if isinstance(conditions, str) else conditions:
        if not (parts := re.fullmatch(r"(.+?)(!=|==?)(.*)", condition)):
            raise DialectHubError(
                f"Write --where as COLUMN=VALUE or COLUMN!=VALUE, not '{condition}'."
            )
        if not (name := find_column(list(rows.columns), parts[1])):
            raise DialectHubError(
                f"--where: no column '{parts[1]}' among {some(rows.columns, 30)}."
            )
        key = label_key if name == "dialect" else str.strip
        values, wanted = recode(strings(rows[name]), key), [key(v) for v in parts[3].split(",")]
        if unknown := set(wanted) - set(values.dropna()):
            raise DialectHubError(
                f"--where: no row has {name} {some(sorted(unknown))}. "
                f"Its values are {some(rows[name].dropna().unique())}."
            )
        kept = rows[values.isin(wanted) != (parts[2] == "!=")]
        log.info("%s of %s rows have %s.", f"{len(kept):,}", f"{len(rows):,}", condition)
        if kept.empty:
            raise DialectHubError(f"--where {condition} leaves no rows.")
        rows = kept
    return rows


def take_split(rows: pd.DataFrame, asked: str | None, usual: Sequence[str]) -> pd.DataFrame:
    """The split asked for, or else the first of the usual ones. Unsplit data is used whole."""
    present = list(rows["split"].unique()) if "split" in rows else []
    if asked == "all" or (asked is None and len(present) <= 1):
        return rows
    wanted = [split_name(asked) or asked] if asked else usual
    if not (name := next((name for name in wanted if name in present), None)):
        raise DialectHubError(
            f"The data has no '{wanted[0]}' split. Choose with --split: {some([*present, 'all'])}."
        )
    rows = rows[rows["split"] == name]
    log.info("Using the %s split: %s rows.", name, f"{len(rows):,}")
    return rows


def corpus_of_table(path: Path) -> tuple[Any, Path] | None:
    """The layout and the folder of the corpus that a table came with, if any."""
    folder = path.absolute().parent
    folder = folder.parent if folder.name == "splits" else folder
    layouts = (
        layout for layout in LAYOUTS if hasattr(layout, "read_table") and path.suffix == ".tsv"
    )
    return next(((layout, folder) for layout in layouts if layout.matches(folder)), None)


def _from_folder(folder: Path, reading: Reading) -> pd.DataFrame:
    # An unpacked archive often wraps its corpus in a folder or two.
    nested = [folder]
    while len(nested) < 4 and len(inside := entries(nested[-1])) == 1 and inside[0].is_dir():
        nested.append(inside[0])
    for layout, found in itertools.product(LAYOUTS, nested):
        if layout.matches(found):
            log.info("Reading %s as %s.", found, layout.NAME)
            return _credited(layout.read(found, reading), layout, found)
    raise DialectHubError(
        f"{folder} holds no audio and no table. Give it a metadata.csv with the columns file_name, "
        "speaker_id and dialect, or sort the recordings as DIALECT/SPEAKER/clip.wav."
    )


def _credited(rows: pd.DataFrame, layout: Any, folder: Path) -> pd.DataFrame:
    """Add what the corpus's own card says of it, and then what its layout is known for."""
    rows = with_credit(rows, *stated_in(cards.read_header(folder / "README.md")))
    return with_credit(rows, getattr(layout, "CREDIT", None), getattr(layout, "LICENSE", None))


def _from_hub(name: str, reading: Reading) -> pd.DataFrame:
    """Load ``owner/dataset``, with ``@revision`` and ``:config`` after it if need be."""
    found = re.fullmatch(rf"({HUB_ID})(?:@([^:]+))?(?::(.+))?", name)
    if not found or Path(found[1]).parent.is_dir():
        raise DialectHubError(f"There is no file or folder {name}.")
    import datasets
    from huggingface_hub import hf_hub_download

    from dialect_hub.storage.downloads import HUB_ERRORS

    repo_id, revision, config = found.groups()
    try:
        loaded = datasets.load_dataset(repo_id, config, revision=revision)
    except Exception as error:  # the Hub, the network and each file format have their own
        raise DialectHubError(
            f"There is no file or folder {name}, and it cannot be loaded from the Hub ({error}). "
            "A config is chosen as OWNER/DATASET:CONFIG."
        ) from error
    header = {}
    with contextlib.suppress(*HUB_ERRORS):  # a dataset need not have a card
        card = hf_hub_download(repo_id, "README.md", repo_type="dataset", revision=revision)
        header = cards.read_header(Path(card))
    if isinstance(ours := header.get("dialect_hub"), dict):
        check_format(ours.get("format_version"), FORMAT_VERSION, repo_id)
    if not config and len(header.get("configs") or ()) > 1:
        chosen = next(iter(loaded.values())).config_name
        log.info("Using the config %s. %s:CONFIG chooses another.", chosen, repo_id)
    credit, terms = stated_in(header)
    return with_credit(_from_datasets(loaded, name, reading), credit or repo_id, terms)


def _from_datasets(data: Any, source: str, reading: Reading) -> pd.DataFrame:
    splits = data if isinstance(data, Mapping) else {"train": data}
    parts = []
    for split, dataset in splits.items():
        if not hasattr(dataset, "num_rows"):
            raise DialectHubError(
                f"Data is a path, a Hub id, a DataFrame or a Dataset, not {type(dataset).__name__}."
            )
        rows = from_arrow(dataset.with_format("arrow")[:])
        if list(splits) != ["train"]:
            rows["split"] = str(split)
        parts.append(standardize(rows, str(split), [Path()], reading.columns))
    return pd.concat(parts)
