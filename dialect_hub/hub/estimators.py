"""Fitted systems in skops files.

A file holds only numbers, strings, arrays, lists and dicts. A system is stored as its name, its
settings and its learned attributes, so no module path enters the format and nothing has to be
trusted beyond those few types.
"""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dialect_hub.importing import hidden
from dialect_hub.systems import SYSTEMS, System

# skops lists scikit-learn's estimators by importing all its packages, and this one imports torch.
with hidden("sklearn.externals.array_api_compat.torch"):
    import skops.io

MAX_UNPACKED_BYTES = 4 << 30
_SCALARS = (str, bool, int, float, type(None))


def dump_system(system: System, path: Path) -> None:
    """Write a fitted system."""
    skops.io.dump(_pack(system), path, compression=zipfile.ZIP_DEFLATED, compresslevel=1)


def load_system(path: Path) -> System:
    """Read a fitted system. Anything outside the allow-list raises an error."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 4 GiB")
    system = _unpack(skops.io.load(path, trusted=[]))
    if not isinstance(system, System):
        raise ValueError("it holds no system")
    return system


def _pack(value: Any) -> Any:
    if isinstance(value, System):
        if type(value) is not SYSTEMS.get(value.name):
            raise TypeError(
                f"Only dialect-hub's own systems can be saved, not {type(value).__name__}"
            )
        learned = {key: item for key, item in vars(value).items() if key.endswith("_")}
        return _pack(
            {"system": value.name, "settings": value.get_params(deep=False), "learned": learned}
        )
    if isinstance(value, Mapping):
        return {key: _pack(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return (list if isinstance(value, list) else tuple)(map(_pack, value))
    return _plain(value.item() if isinstance(value, np.generic) else value)


def _unpack(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_unpack, value))
    if type(value) is not dict:
        return _plain(value)
    fields = {key: _unpack(item) for key, item in value.items()}
    if set(fields) != {"system", "settings", "learned"}:
        return fields
    system = SYSTEMS[fields["system"]](**fields["settings"])
    for key, item in fields["learned"].items():
        if key.startswith("_") or not key.endswith("_"):
            raise ValueError(f"{key} is not a learned attribute")
        setattr(system, key, item)
    return system


def _plain(value: Any) -> Any:
    if type(value) in _SCALARS or (type(value) is np.ndarray and value.dtype.kind in "biufU"):
        return value
    raise TypeError(f"{type(value).__name__} is not allowed in a model file")
