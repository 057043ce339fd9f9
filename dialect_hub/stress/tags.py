"""UniMorph, Universal Dependencies and MULTEXT-East tags, read into the same attributes."""

import functools
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Tags = NDArray[np.uint8]
"""A row for each word and a column for each attribute. 0 stands for no value."""

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
# Stored models hold these numbers, so tags.toml may gain values only at the end of a table.
VALUES: dict[str, list[str]] = {name: ["", *values] for name, values in _DATA["values"].items()}
ATTRIBUTES = list(VALUES)


def encode_tags(tags: Sequence[str | None]) -> Tags:
    """Number the attributes of many tags."""
    codes, distinct = pd.factorize(np.array(tags, object))
    table = [
        [values.index(found.get(name, "")) for name, values in VALUES.items()]
        for found in map(parse_tag, [*distinct, ""])
    ]
    return np.array(table, np.uint8)[codes]


def parse_tag(tag: str) -> dict[str, str]:
    """What a tag says. Of several, separated by spaces, a later one overrides an earlier one.

    >>> parse_tag("Somei") == parse_tag("Ncmsn") == parse_tag("N;MASC;NOM;SG")
    True
    >>> parse_tag("NOUN Case=Gen|Number=Plur")
    {'pos': 'noun', 'case': 'genitive', 'number': 'plural'}
    """
    found: dict[str, str] = {}
    for part in re.split(r"[\s;|,()]+", tag):
        # In capitals, a name goes before a positional tag: N is a noun, and Sg a preposition.
        for name in (part not in _meanings() and _multext(part)) or [part]:
            found |= _meanings().get(name.upper(), {})
    return found


@functools.cache
def _meanings() -> dict[str, dict[str, str]]:
    meanings: dict[str, dict[str, str]] = {}
    for attribute, values in _DATA["values"].items():
        for value, spellings in values.items():
            for spelling in spellings.upper().split():
                meanings.setdefault(spelling, {})[attribute] = value
    return meanings


def _multext(tag: str) -> list[str]:
    """What a positional tag says. Only the whole tag tells which of the two alphabets it is in."""
    positions = _DATA["multext"]["positions"]
    for alphabet in (0, 1):
        for letters, category in _DATA["multext"]["categories"].items():
            names = category["positions"].split()
            if tag[:1] != letters[alphabet] or len(tag.rstrip("-")) > 1 + len(names):
                continue
            attributes = [
                {pair[alphabet]: says for pair, says in positions[name].items()}.get(letter)
                for name, letter in zip(names, tag[1:], strict=False)
                if letter != "-"
            ]
            if None not in attributes:
                return " ".join([category["says"], *map(str, attributes)]).split()
    return []
