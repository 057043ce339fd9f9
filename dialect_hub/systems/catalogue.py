"""Systems by name."""

from collections.abc import Mapping
from typing import Any

from dialect_hub.errors import DialectHubError, some
from dialect_hub.systems.base import System
from dialect_hub.systems.ngram import NGramSystem

SYSTEMS: dict[str, type[System]] = {system.name: system for system in (NGramSystem,)}

_THESIS = {"sublinear": False, "min_count": 1, "balanced": False, "intercept": True}
PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("ngram", {}),
    "thesis": ("ngram", _THESIS | {"ngrams": (3, 4), "join": 8, "C": 100.0}),
}


def make_system(name: str, settings: Mapping[str, Any] | None = None) -> System:
    """A system or a preset, with some settings changed."""
    kind, preset = PRESETS.get(name, (name, {}))
    if kind not in SYSTEMS:
        raise DialectHubError(
            f"There is no system '{name}'. Choose from {some([*SYSTEMS, *PRESETS], 30)}."
        )
    system = SYSTEMS[kind](**preset)
    defaults = system.get_params(deep=False)
    for key, value in (settings or {}).items():
        if key not in defaults:
            raise DialectHubError(f"{name} has no setting '{key}'. It has {some(defaults, 30)}.")
        system.set_params(**{key: _like(defaults[key], value, key)})
    return system


def _like(default: Any, value: Any, key: str) -> Any:
    """Check that a value is of its default's kind. One number serves for a list of one."""
    if isinstance(default, tuple):
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_like(default[0], item, key) for item in items) if default else tuple(items)
    if (
        default is None
        or type(value) is type(default)
        or (type(default), type(value)) == (float, int)
    ):
        return value
    raise DialectHubError(f"The setting {key} takes a value like {default!r}, not {value!r}.")
