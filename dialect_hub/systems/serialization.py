"""Fitted systems as plain values.

A system is stored as its name, its settings and its learned attributes, so no module path enters
the format.
"""

from collections.abc import Mapping
from typing import Any

from dialect_hub.systems import SYSTEMS, NGramSystem, System
from dialect_hub.systems.checks import check_array, check_strings, check_value
from dialect_hub.systems.textual import TextualSystem

_USUAL_UTTERANCE = {"phones": 50, "characters": 45, "words": 9}


def pack(value: Any) -> Any:
    """A system, or anything that holds systems, as plain values."""
    if isinstance(value, System):
        learned = {key: item for key, item in vars(value).items() if key.endswith("_")}
        settings = value.get_params(deep=False)
        return {"system": value.name, "settings": pack(settings), "learned": pack(learned)}
    if isinstance(value, Mapping):
        return {key: pack(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(pack, value))
    return value


def unpack(values: Any, format_version: int) -> System:
    """The system that was packed, if its arrays fit one another."""
    system = _unpack(values, format_version)
    if not isinstance(system, System) or not hasattr(system, "classes_"):
        raise ValueError("it holds no system")
    return system


def _unpack(value: Any, version: int) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_unpack(item, version) for item in value)
    if type(value) is not dict:
        return value
    fields = {key: _unpack(item, version) for key, item in value.items()}
    if set(fields) != {"system", "settings", "learned"}:
        return fields
    if fields["system"] not in SYSTEMS:  # a model is never trusted to have a module imported
        raise ValueError(f"its system is {fields['system']!r}; import the module that defines it")
    system = SYSTEMS[fields["system"]](**fields["settings"])
    for key, item in fields["learned"].items():
        if key.startswith("_") or not key.endswith("_"):
            raise ValueError(f"{key} is not a learned attribute")
        setattr(system, key, item)
    if fields["learned"]:  # a fusion's settings hold its members unfitted
        if version == 1:
            _migrate_format_1(system)
        (count,) = check_array(system.classes_, "classes_", None, kinds="biufU")
        check_value(len(set(system.classes_.tolist())) == count >= 2, "classes_")
        check_strings(system.columns_, "columns_")
        system.check_arrays()
    return system


def _migrate_format_1(system: System) -> None:
    """Format 1 kept neither who said an n-gram nor the size of a training example."""
    if isinstance(system, TextualSystem):
        system.shared_ = None
    if isinstance(system, NGramSystem):
        symbols = _USUAL_UTTERANCE[system.unit_] * max(system.join, 8)
        system.example_size_ = float(symbols * len(set(system.ngrams)))
