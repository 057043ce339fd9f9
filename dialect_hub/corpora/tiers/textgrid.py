"""Praat TextGrids, in the long and the short text form."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dialect_hub.corpora.tiers.model import Annotation, Interval, Tier
from dialect_hub.corpora.tiers.xml import read_text

# To Praat, both forms are a sequence of strings and free-standing numbers. The rest is comment.
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|!.*|(?<!\S)([-+]?\.?\d[\d.eE+-]*)(?!\S)')


def read(path: Path) -> Annotation:
    """Intervals without a label are left out."""
    tokens = (
        found[2] or found[1].replace('""', '"')
        for found in _TOKEN.finditer(read_text(path))
        if found.lastindex
    )
    _, object_class, _, _, count = (next(tokens) for _ in range(5))
    if object_class != "TextGrid":
        raise ValueError(f"it holds a {object_class}")
    return Annotation([_read_tier(tokens) for _ in range(int(count))])


def _read_tier(tokens: Iterator[str]) -> Tier:
    tier_class, name, _, _, count = (next(tokens) for _ in range(5))
    has_points, intervals = tier_class == "TextTier", []
    for _ in range(int(count)):
        start_s = float(next(tokens))
        end_s = start_s if has_points else float(next(tokens))
        if (text := next(tokens)).strip():
            intervals.append(Interval(start_s, end_s, text))
    return Tier(name, intervals, kind="points" if has_points else "intervals")


def render(tiers: Sequence[Tier], duration_s: float) -> str:
    """The long form. No two intervals of a tier may overlap."""
    intervals = [interval for tier in tiers for interval in tier.intervals]
    start_s = min([0.0, *(interval.start_s for interval in intervals)])
    end_s = max([duration_s, *(interval.end_s for interval in intervals)])
    extent = [f"xmin = {start_s}", f"xmax = {end_s}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for position, tier in enumerate(tiers, 1):
        if tier.kind == "points":
            tier_class, noun = "TextTier", "points"
            entries = [[f"number = {at}", f"mark = {_quote(t)}"] for at, _, t in tier.intervals]
        else:
            tier_class, noun = "IntervalTier", "intervals"
            entries = [
                [f"xmin = {start}", f"xmax = {end}", f"text = {_quote(text)}"]
                for start, end, text in _with_gaps(tier.intervals, start_s, end_s)
            ]
        body = [f'class = "{tier_class}"', f"name = {_quote(tier.name)}", *extent]
        body.append(f"{noun}: size = {len(entries)}")
        for number, entry in enumerate(entries, 1):
            body += [f"{noun} [{number}]:", *_indent(entry)]
        lines += _indent([f"item [{position}]:", *_indent(body)])
    return "\n".join(lines) + "\n"


def _with_gaps(intervals: Sequence[Interval], start_s: float, end_s: float) -> Iterator[Interval]:
    """Praat's intervals cover the whole tier."""
    for interval in intervals:
        if interval.start_s > start_s:
            yield Interval(start_s, interval.start_s, "")
        yield interval
        start_s = interval.end_s
    if end_s > start_s:
        yield Interval(start_s, end_s, "")


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _indent(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
