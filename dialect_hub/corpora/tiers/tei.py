"""Spoken-language TEI (ISO 24624): each speaker's ``<u>`` elements become a tier."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from dialect_hub.corpora.tiers.model import Annotation, Interval, Tier, interpolate
from dialect_hub.corpora.tiers.xml import read_xml

_ID = "{http://www.w3.org/XML/1998/namespace}id"
# Of the alternatives in a <choice>, the editor's are left out, and what was said stays.
_UNSPOKEN = frozenset(
    "pause vocal kinesic incident gap del note desc other shift spanGrp reg corr expan".split()
)
_UNITS_S = {"ms": 0.001, "s": 1, "min": 60, "h": 3600}


def read(path: Path) -> Annotation:
    """Words are read. Pauses, noises, gaps and broken-off words are not."""
    root = read_xml(path)
    times_s = _timeline(root)
    names = {person.get(_ID): person.get("n") for person in root.iterfind(".//{*}person")}
    turns = defaultdict[str, list[Interval]](list)
    for utterance, attributes in _utterances(root, {}):
        who = attributes.get("who", "").rpartition("#")[2].strip()
        start_s, end_s = (
            times_s.get(attributes.get(edge, "").lstrip("#"), math.nan) for edge in ("start", "end")
        )
        text = unicodedata.normalize("NFC", " ".join(_spoken(utterance).split()))
        turns[names.get(who) or who].append(Interval(start_s, end_s, text))
    tiers = [Tier(who or "u", intervals, who) for who, intervals in turns.items()]
    return Annotation(tiers, [media.get("url", "") for media in root.iterfind(".//{*}media")])


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _utterances(parent: Element, above: dict[str, str]) -> Iterator[tuple[Element, dict[str, str]]]:
    """Each ``<u>`` with its attributes, which may stand on the block around it."""
    for child in parent:
        if _tag(child) == "u":
            yield child, above | child.attrib
        else:
            is_block = _tag(child) in ("annotationBlock", "annotationGrp")
            yield from _utterances(child, child.attrib if is_block else above)


def _spoken(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if (tag := _tag(child)) in _UNSPOKEN:
            parts.append(" ")
        else:
            parts.append(f" {_spoken(child)} " if tag in ("w", "seg") else _spoken(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _timeline(root: Element) -> dict[str, float]:
    """The second of each ``<when>``."""
    times_s: dict[str, float] = {}
    for timeline in root.iterfind("*//{*}timeline"):
        for number, when in enumerate(timeline.iterfind("{*}when")):
            time_s = math.nan if number else 0.0
            if interval := when.get("interval"):
                unit_s = _UNITS_S[when.get("unit", timeline.get("unit", "s"))]
                since_s = times_s.get(when.get("since", "").lstrip("#"), 0)
                time_s = since_s + float(interval) * unit_s
            elif clock := when.get("absolute"):
                parts = reversed(clock.split(":"))
                time_s = sum(float(part) * 60**place for place, part in enumerate(parts))
            times_s[when.get(_ID, "")] = time_s
    return dict(zip(times_s, interpolate(list(times_s.values())), strict=True))
