"""Parquet files and Arrow tables, with the label and audio types of ``datasets``."""

import logging
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from dialect_hub.cache import cache_folder
from dialect_hub.errors import DialectHubError

log = logging.getLogger(__name__)


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file. Phone states become Python objects, which choosing rows never copies."""
    try:
        with pq.ParquetFile(path) as file:
            names = file.schema_arrow.names
            rows = from_arrow(file.read([name for name in names if name != "phone_states"]))
            if "phone_states" in names:
                groups = (
                    file.read_row_group(n, ["phone_states"]) for n in range(file.num_row_groups)
                )
                states = [packed for group in groups for packed in group[0].to_pylist()]
                rows["phone_states"] = pd.Series(states, rows.index, object)
            return rows
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise DialectHubError(f"{path} is missing or damaged ({error}). Write it again.") from error


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Class numbers become their names, and audio becomes paths. Lists stay in Arrow memory."""
    if b"ClassLabel" in (table.schema.metadata or {}).get(b"huggingface", b""):
        from datasets import ClassLabel, Features

        for name, feature in Features.from_arrow_schema(table.schema).items():
            if isinstance(feature, ClassLabel):
                numbers = pc.if_else(pc.less(table[name], 0), None, table[name])
                names = pa.array(feature.names).take(numbers)
                table = table.set_column(table.column_names.index(name), name, names)
    for index, field in enumerate(table.schema):
        if pa.types.is_struct(field.type) and {part.name for part in field.type} == {
            "bytes",
            "path",
        }:
            table = table.set_column(index, field.name, _audio_paths(table[index]))
    table.validate(full=True)  # Arrow takes a file's text on trust
    frame: pd.DataFrame = table.replace_schema_metadata().to_pandas(types_mapper=_pandas_type)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _pandas_type(kind: pa.DataType) -> pd.ArrowDtype | None:
    keep = pa.types.is_nested(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    return pd.ArrowDtype(kind) if keep else None


def _audio_paths(audio: pa.ChunkedArray) -> pa.ChunkedArray:
    """Rows refer to audio by path, so embedded clips are unpacked into the cache, by content."""
    if all(chunk.field("bytes").null_count == len(chunk) for chunk in audio.chunks):
        return pc.struct_field(audio, "path").cast(pa.string())
    folder, paths = cache_folder("audio"), list[str | None]()
    log.info("Unpacking embedded audio into %s.", folder)
    for scalar in audio:
        clip = scalar.as_py() or {"bytes": None, "path": None}
        if clip["bytes"] is not None:
            name = (
                xxhash.xxh3_128_hexdigest(clip["bytes"]) + PurePath(clip["path"] or "").suffix[:6]
            )
            file = folder / name[:2] / name
            if not file.exists() or file.stat().st_size != len(clip["bytes"]):
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(clip["bytes"])
            clip["path"] = str(file)
        paths.append(clip["path"])
    return pa.chunked_array([paths], pa.string())
