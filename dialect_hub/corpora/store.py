"""Dataset folders: a Parquet file for each split, and a card that lists them.

File names carry a hash of their content. Replacing the card therefore switches to the new rows
in one step, and changes the key under which ``datasets`` caches the folder.
"""

import contextlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dialect_hub.corpora.schema import in_split_order
from dialect_hub.errors import DialectHubError
from dialect_hub.hub import cards
from dialect_hub.hub.folders import OutputFolder, check_format

if TYPE_CHECKING:
    from datasets import DatasetDict

FORMAT_VERSION = 1
ROWS_IN_A_GROUP = 2000
_AUDIO = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The header of our card in a folder, or None if the folder is not a dataset of ours."""
    header = cards.read_header(folder / "README.md")
    if not isinstance(ours := header.get("dialect_hub"), dict) or ours.get("kind") != "dataset":
        if (folder / ".unfinished-dataset").is_dir():
            return {}
        return None
    check_format(ours.get("format_version"), FORMAT_VERSION, folder)
    return header


def stored_files(folder: Path) -> dict[str, Path]:
    """The Parquet file of each split."""
    try:
        files = (read_manifest(folder) or {})["configs"][0]["data_files"]
        return {entry["split"]: folder / "data" / Path(entry["path"]).name for entry in files}
    except (LookupError, TypeError) as error:
        raise DialectHubError(
            f"{folder} is unfinished, or its README.md is damaged. "
            "Run the command that writes it again."
        ) from error


def open_stored(folder: Path) -> "DatasetDict":
    """A stored dataset as ``load_dataset`` gives it."""
    from datasets import load_dataset

    return load_dataset(str(folder.resolve()))


def dataset_output(folder: Path) -> OutputFolder:
    """The folder to write a dataset into."""
    return OutputFolder(folder, "dataset", lambda: bool(read_manifest(folder)))


def refuse_overwriting(sources: Iterable[object], out: Path) -> None:
    """A dataset is not replaced by something made from it, which may hold fewer rows."""
    if any(
        isinstance(data, str | Path) and Path(data).resolve() == out.resolve() for data in sources
    ):
        raise DialectHubError(f"{out} is also the source. Give --out another folder.")


def write_dataset(
    output: OutputFolder,
    chunks: Iterable[pa.Table],
    facts: Mapping[str, Any],
    skipped: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Write chunks of rows that share a schema, then the card. ``facts`` go to its template."""
    writers: dict[str, pq.ParquetWriter] = {}
    counts: Counter[tuple[str, str]] = Counter()
    with contextlib.ExitStack() as stack:
        for chunk in chunks:
            for split, rows in _by_split(_with_features(chunk)):
                if split not in writers:
                    path = output.work / f"{split}.parquet"
                    writer = pq.ParquetWriter(path, rows.schema, compression="zstd")
                    writers[split] = stack.enter_context(writer)
                writers[split].write_table(rows, ROWS_IN_A_GROUP)
                labels = (
                    rows["dialect"].to_pylist()
                    if "dialect" in rows.column_names
                    else [None] * len(rows)
                )
                counts.update((split, label or "(none)") for label in labels)
    splits = in_split_order(writers)
    files = [
        {"split": name, "path": output.add(output.work / f"{name}.parquet", "data")}
        for name in splits
    ]
    header = {
        "task_categories": ["audio-classification"],
        "tags": ["dialect-hub", "dialect-identification"],
        "configs": [{"config_name": "default", "data_files": files}],
        "dialect_hub": {"kind": "dataset", "format_version": FORMAT_VERSION},
    }
    dialects = sorted({dialect for _, dialect in counts})
    card = cards.render(
        "dataset",
        header,
        splits=splits,
        dialects=dialects,
        counts=counts,
        skipped=len(skipped),
        **facts,
    )
    listing = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in skipped)
    output.commit({"README.md": card, "skipped.jsonl": listing or None}, "data/*.parquet")


def to_arrow(rows: pd.DataFrame) -> pa.Table:
    """Rows as an Arrow table, with plain strings and no pandas metadata."""
    mixed = {
        name: "str"
        for name in rows
        if rows[name].dtype == object and pd.api.types.infer_dtype(rows[name]).startswith("mixed-")
    }
    table = pa.Table.from_pandas(rows.astype(mixed), preserve_index=False).replace_schema_metadata()
    if "phone_states" in rows:
        table = table.set_column(
            table.column_names.index("phone_states"),
            "phone_states",
            table["phone_states"].cast(pa.binary()),
        )
    fields = [
        field.with_type(pa.string()) if field.type == pa.large_string() else field
        for field in table.schema
    ]
    return table.cast(pa.schema(fields))


def _with_features(table: pa.Table) -> pa.Table:
    """Make ``audio`` an Audio feature that refers to its file and opens without torchcodec."""
    features = {}
    if "audio" in table.column_names:
        paths = table["audio"].combine_chunks()
        audio = pa.StructArray.from_arrays(
            [pa.nulls(len(paths), pa.binary()), paths], fields=list(_AUDIO), mask=paths.is_null()
        )
        table = table.set_column(table.column_names.index("audio"), "audio", audio)
        features["audio"] = {"decode": False, "_type": "Audio"}
    return table.replace_schema_metadata(
        {
            "huggingface": json.dumps({"info": {"features": features}}),
            "dialect_hub_format_version": str(FORMAT_VERSION),
        }
    )


def _by_split(table: pa.Table) -> list[tuple[str, pa.Table]]:
    if "split" not in table.column_names:
        return [("train", table)] if len(table) else []
    splits, rest = table["split"], table.drop_columns("split")
    return [
        (name, rest.filter(pa.compute.equal(splits, name))) for name in splits.unique().to_pylist()
    ]
