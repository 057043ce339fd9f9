"""Reading whatever a user gives as data into the standard table."""

import contextlib
import itertools
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from dialect_hub.audio import is_audio
from dialect_hub.corpora.accents import ACCENT_COLUMNS, with_stated_accents
from dialect_hub.corpora.archives import is_archive, unpack
from dialect_hub.corpora.columns import column_key
from dialect_hub.corpora.coordinates import with_degrees
from dialect_hub.corpora.layouts import LAYOUTS, archimob, table_folder
from dialect_hub.corpora.layouts.files import entries, table_rows
from dialect_hub.corpora.paths import relocate
from dialect_hub.corpora.schema import ReadOptions, split_name, standardize, validate
from dialect_hub.corpora.tables.arrow import from_arrow
from dialect_hub.errors import DialectHubError
from dialect_hub.storage import HUB_ID, cards
from dialect_hub.storage.credits import stated_in, with_credit
from dialect_hub.storage.dataset_cards import FORMAT_VERSION
from dialect_hub.storage.folders import check_format

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict

log = logging.getLogger(__name__)

Data: TypeAlias = "str | Path | pd.DataFrame | Dataset | DatasetDict"
"""A folder, an archive, a table file, a recording, a Hub id, or a table in memory."""


def read_rows(data: Data, options: ReadOptions) -> pd.DataFrame:
    """Read any source into the standard table."""
    source = str(data) if isinstance(data, str | Path) else "the data"
    if isinstance(data, pd.DataFrame):
        rows = standardize(
            data.set_axis(range(1, len(data) + 1)), source, [Path()], options.columns
        )
    elif not isinstance(data, str | Path):
        rows = _from_datasets(data, source, options)
    elif (path := Path(data).expanduser()).is_dir():
        rows = _from_folder(path, options)
    elif path.is_file() and is_archive(path.name):
        rows = _from_archive(path, options)
    elif path.is_file() and is_audio(path.name):
        rows = standardize(pd.DataFrame({"audio": [path.name]}), source, [path.parent], {})
    elif path.exists() and (found := corpus_of_table(path)):
        layout, folder = found
        rows = _credited(layout.read_table(folder, path, options), layout, folder)
    elif path.exists():
        rows = table_rows(path, options)
    else:
        rows = _from_hub(source, options)
    stated = any(column_key(name) in ACCENT_COLUMNS for name in rows.columns)
    if stated and "dialect" not in rows and "audio_key" not in rows:
        rows = with_stated_accents(rows, options)
    rows = validate(with_degrees(rows), source)
    if options.audio_roots and "audio" in rows:
        rows["audio"] = relocate(rows["audio"], options.audio_roots)
    return rows


def corpus_of_table(path: Path) -> tuple[Any, Path] | None:
    """The layout and the folder of the corpus that a table came with, if any."""
    folder = path.absolute().parent
    folder = folder.parent if folder.name == "splits" else folder
    for layout in LAYOUTS:
        if path.suffix == ".tsv" and hasattr(layout, "read_table") and layout.matches(folder):
            return layout, folder
    return None


def nested_folders(folder: Path) -> list[Path]:
    """A folder and those that it merely wraps, with at most a README and the like beside them."""
    nested = [folder]
    while len(nested) < 4:
        inside = [path for path in entries(nested[-1]) if path.is_dir() or is_audio(path.name)]
        if len(inside) != 1 or not inside[0].is_dir() or table_folder.tables_in(nested[-1]):
            break
        nested.append(inside[0])
    return nested


def _from_archive(path: Path, options: ReadOptions) -> pd.DataFrame:
    """An archive of one folder is read like that folder."""
    if archimob.matches(path):  # its areas lie beside the archive
        return _credited(archimob.read(path, options), archimob, path.parent / path.stem)
    inside = entries(folder := unpack(path))
    wraps = len(inside) == 1 and inside[0].is_dir() and not split_name(inside[0].name)
    return _from_folder(inside[0] if wraps else folder, options)


def _from_folder(folder: Path, options: ReadOptions) -> pd.DataFrame:
    nested = nested_folders(folder)
    for layout, found in itertools.product(LAYOUTS, nested):
        if layout.matches(found):
            log.info("Reading %s as %s.", found, layout.NAME)
            return _credited(layout.read(found, options), layout, found)
    if len(archives := [path for path in entries(nested[-1]) if is_archive(path.name)]) == 1:
        return _from_archive(archives[0], options)
    raise DialectHubError(
        f"{folder} holds no audio and no table. Give it a metadata.csv with the columns file_name, "
        "speaker_id and dialect, or sort the recordings as DIALECT/SPEAKER/clip.wav."
    )


def _credited(rows: pd.DataFrame, layout: Any, folder: Path) -> pd.DataFrame:
    """Add what the corpus's own card says of it, and then what its layout is known for."""
    rows = with_credit(rows, *stated_in(cards.read_header(folder / "README.md")))
    return with_credit(rows, getattr(layout, "CREDIT", None), getattr(layout, "LICENSE", None))


def _from_hub(name: str, options: ReadOptions) -> pd.DataFrame:
    """Load ``owner/dataset``, with ``@revision`` and ``:config`` after it if need be."""
    found = re.fullmatch(rf"({HUB_ID})(?:@([^:]+))?(?::(.+))?", name)
    if not found or Path(found[1]).parent.is_dir():
        raise DialectHubError(f"There is no file or folder {name}.")
    import datasets
    from huggingface_hub import hf_hub_download

    from dialect_hub.corpora import hub_files
    from dialect_hub.hub.downloads import HUB_ERRORS

    repo_id, revision, config = found.groups()
    try:
        builder = datasets.load_dataset_builder(repo_id, config, revision=revision)
        if builder.name in hub_files.FILE_LAYOUTS:
            folder, splits = hub_files.download_files(builder, repo_id)
        else:
            loaded = datasets.load_dataset(repo_id, config, revision=revision)
    except Exception as error:  # the Hub, the network and each file format have their own
        hint = " A config is chosen as OWNER/DATASET:CONFIG." * ("config" in str(error).lower())
        raise DialectHubError(
            f"There is no file or folder {name}, and it cannot be loaded from the Hub ({error})."
            + hint
        ) from error
    header = {}
    with contextlib.suppress(*HUB_ERRORS):  # a dataset need not have a card
        card = hf_hub_download(repo_id, "README.md", repo_type="dataset", revision=revision)
        header = cards.read_header(Path(card))
    if isinstance(ours := header.get("dialect_hub"), dict):
        check_format(ours.get("format_version"), FORMAT_VERSION, repo_id)
    if not config and len(header.get("configs") or ()) > 1:
        log.info("Using the config %s. %s:CONFIG chooses another.", builder.config.name, repo_id)
    if builder.name == "webdataset":
        rows = hub_files.read_shards(splits, options)
    elif builder.name == "audiofolder":
        rows = hub_files.within_config(_from_folder(folder, options), splits, options)
    else:
        rows = _from_datasets(loaded, name, options)
    credit, terms = stated_in(header)
    return with_credit(rows, credit or repo_id, terms)


def _from_datasets(data: Any, source: str, options: ReadOptions) -> pd.DataFrame:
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
        parts.append(standardize(rows, str(split), [Path()], options.columns))
    return pd.concat(parts)
