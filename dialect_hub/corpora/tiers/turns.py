"""From one annotation file's tiers to its speakers' turns."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dialect_hub.corpora.columns import fold_name
from dialect_hub.corpora.schema import DropLog
from dialect_hub.corpora.tiers.files import annotation_beside, is_annotation, read_annotation
from dialect_hub.corpora.tiers.model import Interval, Tier
from dialect_hub.corpora.tiers.participants import (
    Level,
    SpeakerTier,
    assign_speakers,
    is_interviewer,
    main_tiers,
)
from dialect_hub.errors import DialectHubError, quoted

OVERLAP = "overlapping speech (--keep-overlap keeps it)"
_PAUSE_S = 0.5
_LONGEST_JOINED_S = 10.0
_TOLERATED_OVERLAP_S = 0.05
_NOT_SPEECH = re.compile(
    r"(?i)(\s*(sp|sil|spn|silent|#|<[^<>\s]*>|\{\w+\}|\(\([^()]*\)\)|\([-.\d]+\)))*\s*"
)


class Turn(NamedTuple):
    """One speaker's stretch of speech. ``overlaps`` says whether someone else speaks during it."""

    tier: str
    participant: str
    start_s: float
    end_s: float
    text: str
    overlaps: bool


def recording_turns(
    path: str | Path,
    tiers: str | Sequence[str],
    *,
    keep_overlap: bool = False,
    drop_log: DropLog | None = None,
) -> pd.DataFrame:
    """The timed turns on some tiers of an annotation file, or of the one beside a recording.

    The columns are ``tier``, ``participant``, ``start_s``, ``end_s`` and ``text``.
    """
    path, drop_log = Path(path), DropLog() if drop_log is None else drop_log
    if not (annotation := path if is_annotation(path) else annotation_beside(path)):
        raise DialectHubError(
            f"--tier needs an annotation file beside {path}, such as {path.stem}.TextGrid."
        )
    names = [tiers] if isinstance(tiers, str) else tiers
    found = assign_speakers(read_annotation(annotation).tiers)
    require_tiers(names, found, annotation)
    turns = pd.DataFrame(find_turns(found, names), columns=list(Turn._fields))
    turns = drop_log.drop(turns, turns["start_s"].isna(), "no times")
    turns = drop_log.drop(turns, turns.pop("overlaps") & (not keep_overlap), OVERLAP)
    if turns.empty:
        raise DialectHubError(f"No turn is left on {quoted(names)} in {annotation}.")
    return turns.reset_index(drop=True)


def name_matches(pattern: str, name: str) -> bool:
    """Whether ``--tier`` means this name. Only ``*`` is special."""
    return fnmatchcase(fold_name(name), re.sub(r"([\[?])", r"[\1]", fold_name(pattern)))


def require_tiers(names: Sequence[str], tiers: Sequence[SpeakerTier], source: object) -> None:
    """Refuse a name that is neither a tier's nor a speaker's."""
    known = {name for one in tiers for name in (one.tier.name, one.speaker)}
    if unknown := [name for name in names if not any(name_matches(name, one) for one in known)]:
        raise DialectHubError(
            f"{source} has no tier {quoted(unknown)}. Give --tier one of "
            f"{quoted(dict.fromkeys(one.tier.name for one in tiers), 30)}."
        )


def find_turns(tiers: Sequence[SpeakerTier], names: Sequence[str]) -> list[Turn]:
    """The turns on the tiers or of the speakers that are named, or else everyone's, in order."""
    main, turns = main_tiers(tiers), list[Turn]()
    for one in _choose(tiers, main, names):
        others = [other for other in main if _are_different_speakers(one, other)]
        intervals = _speech(one.tier)
        overlaps = _overlaps(intervals, [turn for other in others for turn in _speech(other.tier)])
        turns += _join(one, intervals, overlaps)
    return sorted(turns, key=lambda turn: np.nan_to_num(turn.start_s))


def _choose(
    tiers: Sequence[SpeakerTier], main: list[SpeakerTier], names: Sequence[str]
) -> list[SpeakerTier]:
    """No speaker is read twice. Of several tiers that match, the main one is taken."""
    if not names:
        return main
    by_tier = [one for one in (*main, *tiers) if any(name_matches(n, one.tier.name) for n in names)]
    by_speaker = [one for one in main if any(name_matches(name, one.speaker) for name in names)]
    exact = [one for one in by_tier if one.tier.name in names]
    chosen: dict[str, SpeakerTier] = {}
    for one in (*exact, *by_tier, *by_speaker):
        if one.tier.kind != "points" and (one in exact or one.level < Level.NOT_SPEECH):
            chosen.setdefault(fold_name(one.speaker), one)
    return list(chosen.values())


def _are_different_speakers(one: SpeakerTier, other: SpeakerTier) -> bool:
    if not one.speaker and one.level > Level.UTTERANCES:  # it may be any informant's words
        return is_interviewer(other.speaker)
    return fold_name(one.speaker) != fold_name(other.speaker)


def _speech(tier: Tier) -> list[Interval]:
    """The intervals that hold more than a pause or a noise. Unusable times become unknown."""
    return [
        one if 0 <= one.start_s < one.end_s < np.inf else Interval(np.nan, np.nan, one.text)
        for one in tier.intervals
        if not _NOT_SPEECH.fullmatch(one.text)
    ]


def _overlaps(intervals: Sequence[Interval], others: Sequence[Interval]) -> list[bool]:
    """For each interval, whether the others cover more of it than a loose boundary would."""
    spans = np.array([one[:2] for one in others if one.start_s >= 0]).reshape(-1, 2)
    if not len(spans) or not intervals:
        return [False] * len(intervals)
    order = np.argsort(spans.ravel(), kind="stable")
    edges_s, active = spans.ravel()[order], np.cumsum(np.where(order % 2, -1, 1))[:-1] > 0
    spoken_s = np.concatenate([[0], np.cumsum(np.diff(edges_s) * active)])
    starts_s, ends_s = np.array([one[:2] for one in intervals]).T
    covered_s = np.interp(ends_s, edges_s, spoken_s) - np.interp(starts_s, edges_s, spoken_s)
    return (covered_s > np.minimum(_TOLERATED_OVERLAP_S, (ends_s - starts_s) / 2)).tolist()


def _join(one: SpeakerTier, intervals: list[Interval], overlaps: list[bool]) -> Iterator[Turn]:
    """Words, phones and events are joined up to a pause. Utterances stay as they are."""
    are_events = one.tier.kind == "events"
    joins = are_events or one.level in (Level.WORDS, Level.PHONES)
    turns: list[Turn] = []
    for (start_s, end_s, text), overlapped in zip(intervals, overlaps, strict=True):
        last = turns[-1] if joins and turns and turns[-1].overlaps == overlapped else None
        if last and start_s - last.end_s < _PAUSE_S and end_s - last.start_s <= _LONGEST_JOINED_S:
            # An event may end within a word, and brings its own spaces.
            space = "" if are_events and start_s == last.end_s else " "
            turns[-1] = last._replace(end_s=end_s, text=last.text + space + text)
        else:
            turns.append(Turn(one.tier.name, one.speaker, start_s, end_s, text, overlapped))
    for turn in turns:
        yield turn._replace(text=unicodedata.normalize("NFC", " ".join(turn.text.split())))
