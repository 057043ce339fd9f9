"""Plain values in skops files: numbers, strings, arrays, lists, tuples and dicts.

By itself skops trusts every scikit-learn estimator. Here a file's table of contents is checked
against a shorter, fixed list before skops builds anything.
"""

import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dialect_hub.importing import hidden

# skops lists scikit-learn's estimators by importing all its packages, and this one imports torch.
with hidden("sklearn.externals.array_api_compat.torch"):
    import skops.io

MAX_UNPACKED_BYTES = 4 << 30
MAX_SCHEMA_BYTES = 64 << 20
_SCALARS = (str, bool, int, float, type(None))
_ALLOWED = {
    ("DictNode", "builtins", "dict"),
    ("ListNode", "builtins", "list"),
    ("TupleNode", "builtins", "tuple"),
    ("JsonNode", "builtins", "str"),
    ("NdArrayNode", "numpy", "ndarray"),
    *(("TypeNode", "builtins", key_type) for key_type in ("str", "int")),
}


def dump_values(values: Any, path: Path) -> None:
    """Write plain values. Long lists belong in arrays, which are far smaller and quicker."""
    skops.io.dump(_plain(values), path, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
    _audit(path)


def load_values(path: Path) -> Any:
    """Read plain values. Anything outside the allow-list or the size limits raises an error."""
    _audit(path)
    return _plain(skops.io.load(path, trusted=[]))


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


def _audit(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
            raise ValueError("it uses a compression whose output cannot be bounded")
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        if sizes["schema.json"] > MAX_SCHEMA_BYTES:
            raise ValueError("its table of contents is over 64 MiB")
        if sum(sizes.values()) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 4 GiB")
        nodes = list(_nodes(json.loads(archive.read("schema.json"))))
    # skops builds one object for each id. If they all agree, no part stands for a larger one.
    first: dict[Any, dict[str, Any]] = {}
    if any(first.setdefault(node["__id__"], node) != node for node in nodes):
        raise ValueError("its parts refer to one another")
    if sum(sizes[node["file"]] for node in nodes if "file" in node) > MAX_UNPACKED_BYTES:
        raise ValueError("it unpacks to more than 4 GiB")


def _nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    loader = node["__loader__"]
    if (loader, node["__module__"], node["__class__"]) not in _ALLOWED or (
        loader == "NdArrayNode" and node["type"] != "numpy"
    ):
        raise TypeError(f"{node['__class__']} is not allowed in a model file")
    yield node
    if loader == "DictNode":
        children = [node["key_types"], *node["content"].values()]
    else:
        children = node["content"] if loader in ("ListNode", "TupleNode") else []
    for child in children:
        yield from _nodes(child)
