"""Parquet files and Arrow tables, with the label and audio types of ``datasets``."""

import logging
import mmap
import tempfile
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash
from numpy.typing import NDArray

from dialect_hub.errors import DialectHubError
from dialect_hub.storage.cache import cache_folder

log = logging.getLogger(__name__)


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file."""
    try:
        with pq.ParquetFile(path) as file:
            heavy = [field.name for field in file.schema_arrow if field.type == pa.binary()]
            rows = from_arrow(file.read([n for n in file.schema_arrow.names if n not in heavy]))
            for name in heavy:
                groups = (file.read_row_group(n, [name])[0] for n in range(file.num_row_groups))
                rows[name] = memory_map(groups)
            return rows
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise DialectHubError(f"{path} is missing or damaged ({error}). Write it again.") from error


def memory_map(chunks: Iterable[pa.ChunkedArray]) -> NDArray[Any]:
    """A heavy column of bytes, such as phone states, as views of a memory-mapped Arrow file.

    Choosing rows then copies no data, and the system can drop the pages that are not in use.
    """
    with tempfile.TemporaryFile(dir=cache_folder("columns")) as file:
        with pa.ipc.new_stream(file, pa.schema({"cells": pa.binary()})) as writer:
            for chunk in chunks:
                writer.write(pa.table({"cells": chunk}))
        file.flush()
        mapped = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    cells = pa.ipc.open_stream(mapped).read_all()[0]
    return np.fromiter((cell.as_buffer() for cell in cells), object, len(cells))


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
        if pa.types.is_struct(field.type) and set(field.type.names) == {"bytes", "path"}:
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
            suffix = PurePath(clip["path"] or "").suffix[:6]
            name = xxhash.xxh3_128_hexdigest(clip["bytes"]) + suffix
            file = folder / name[:2] / name
            if not file.exists() or file.stat().st_size != len(clip["bytes"]):
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(clip["bytes"])
            clip["path"] = str(file)
        paths.append(clip["path"])
    return pa.chunked_array([paths], pa.string())
