"""Plain values in skops files: numbers, strings, arrays, lists, tuples and dicts.

skops writes them. Its loader would also build any scikit-learn estimator, and is slow to import, so
a file is read here, where nothing but these values can be built.
"""

import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dialect_hub.imports import hide_module

MAX_UNPACKED_BYTES = 4 << 30
MAX_SCHEMA_BYTES = 64 << 20
_SCALARS = (str, bool, int, float, type(None))
_CONTAINERS = {"ListNode": list, "TupleNode": tuple}


def dump_values(values: Any, path: Path) -> None:
    """Write plain values. Long lists belong in arrays, which are far smaller and quicker."""
    # skops lists scikit-learn's estimators by importing its packages, and this one imports torch.
    with hide_module("sklearn.externals.array_api_compat.torch"):
        import skops.io

    skops.io.dump(_plain(values), path, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    load_values(path)


def load_values(path: Path) -> Any:
    """Read plain values. Anything else, or a file past the size limits, raises an error."""
    with zipfile.ZipFile(path) as archive:
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
            raise ValueError("it uses a compression whose output cannot be bounded")
        if archive.getinfo("schema.json").file_size > MAX_SCHEMA_BYTES:
            raise ValueError("its table of contents is over 64 MiB")
        unpacked = 0

        def read_array(name: str) -> Any:
            nonlocal unpacked
            if (unpacked := unpacked + archive.getinfo(name).file_size) > MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than 4 GiB")
            with archive.open(name) as file:
                return np.lib.format.read_array(file, allow_pickle=False)

        return _plain(_build(json.loads(archive.read("schema.json")), read_array))


def _build(node: dict[str, Any], read_array: Callable[[str], Any]) -> Any:
    loader = node["__loader__"]
    if loader == "JsonNode":
        return json.loads(node["content"])
    if (loader, node["__class__"], node.get("type")) == ("NdArrayNode", "ndarray", "numpy"):
        return read_array(node["file"])
    if loader in _CONTAINERS:
        return _CONTAINERS[loader](_build(child, read_array) for child in node["content"])
    if loader != "DictNode":
        raise TypeError(f"{node['__class__']} is not allowed in a model file")
    key_types = [{"str": str, "int": int}[one["__class__"]] for one in node["key_types"]["content"]]
    pairs = zip(key_types, node["content"].items(), strict=True)
    return {key_type(key): _build(child, read_array) for key_type, (key, child) in pairs}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is np.ndarray and value.dtype.kind in "biufU" and value.itemsize:
        return value
    if type(value) in _SCALARS:
        return value
    raise TypeError(f"{type(value).__name__} is not allowed in a model file")
