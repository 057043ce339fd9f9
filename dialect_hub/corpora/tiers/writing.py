"""Writing our tiers to a TextGrid or an ELAN file, beside the user's own."""

import dataclasses
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dialect_hub.corpora.tiers import elan, textgrid
from dialect_hub.corpora.tiers.files import free_name, read_annotation
from dialect_hub.corpora.tiers.model import OUR_PREFIX, Interval, Tier
from dialect_hub.errors import DialectHubError
from dialect_hub.storage.files import write_file

log = logging.getLogger(__name__)

NamedTiers = Mapping[str, Iterable[tuple[float, float, str]]]
"""For each tier's name, its intervals as start in seconds, end in seconds and label."""

_DIGITS = 9  # times that differ only by rounding errors are one boundary


def write_textgrid(
    path: Path, duration_s: float, tiers: NamedTiers, *, keep: Path | None = None
) -> None:
    """Write the tiers of the annotation file ``keep``, and then ``tiers``."""
    own = _own_tiers(path, keep)
    write_file(path, textgrid.render(_arrange([*own, *_ours(tiers, duration_s)]), duration_s))


def write_elan(
    path: Path,
    duration_s: float,
    tiers: NamedTiers,
    *,
    keep: Path | None = None,
    audio: Path | None = None,
) -> None:
    """The same for ELAN, with a link to ``audio``. An ELAN file is kept with all that it holds."""
    own, ours = _own_tiers(path, keep), _ours(tiers, duration_s)
    if keep and keep.suffix.lower() == ".eaf":
        content = elan.render(_arrange(ours, [tier.name for tier in own]), path.parent, audio, keep)
    else:
        content = elan.render(_arrange([*own, *ours]), path.parent, audio, None)
    write_file(path, content)


def _own_tiers(path: Path, keep: Path | None) -> Sequence[Tier]:
    if keep and path.exists() and path.samefile(keep):
        raise DialectHubError(f"{path} is your own annotation file. Give --out another folder.")
    return read_annotation(keep).tiers if keep else []


def _ours(tiers: NamedTiers, duration_s: float) -> list[Tier]:
    """The prefix keeps these tiers from being taken for speakers when the file is read again."""
    return [
        Tier(
            OUR_PREFIX + name,
            [Interval(max(start, 0), min(end, duration_s), text) for start, end, text in intervals],
        )
        for name, intervals in tiers.items()
    ]


def _arrange(tiers: Sequence[Tier], taken: Sequence[str] = ()) -> list[Tier]:
    """Give each tier a name of its own. Intervals that overlap go on further tiers."""
    arranged, names = [], set(taken)
    for tier in tiers:
        for lane in _lanes(tier):
            names.add(name := free_name(tier.name, names))
            arranged.append(dataclasses.replace(tier, name=name, intervals=lane))
    return arranged


def _lanes(tier: Tier) -> list[list[Interval]]:
    rounded = (
        Interval(round(float(start), _DIGITS), round(float(end), _DIGITS), text)
        for start, end, text in tier.intervals
    )
    timed = [one for one in rounded if tier.kind == "points" or 0 < one[1] - one[0] < math.inf]
    if lost := len(tier.intervals) - len(timed):
        log.warning("Left out %d intervals of %r, which have no times or length.", lost, tier.name)
    lanes: list[list[Interval]] = [[]]
    for interval in sorted(timed):
        lane = next((one for one in lanes if not one or one[-1].end_s <= interval.start_s), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append(interval)
    return lanes
