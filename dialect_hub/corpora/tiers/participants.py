"""Whose speech each tier holds, and which of a speaker's tiers is the one to read."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from dialect_hub.corpora.columns import fold_name
from dialect_hub.corpora.tiers.model import OUR_PREFIX, Tier


class Level(IntEnum):
    """What a tier's intervals are. Of a speaker's tiers, the one with the lowest level is read."""

    UTTERANCES = 0
    WORDS = 1
    PHONES = 2
    REFERENCES = 3
    NOT_SPEECH = 4


_LEVEL_WORDS = {
    Level.NOT_SPEECH: "comments?|kommentare?|notes?|notizen|noises?|events?|translations?|"
    "übersetzung|gloss|glosses|pos|lemma|gestures?|tones?|topics?|tasks?",
    Level.REFERENCES: "ref",
    Level.PHONES: "phones?|phonemes?|phon|segments?|syllables?|silben?|laute?|vowels?|mau|mas",
    Level.WORDS: "words?|wort|wörter|mots?|ort|kan|tokens?",
    Level.UTTERANCES: "utterances?|utt|phrases?|sentences?|satz|turns?|text|tx|txt|trn|ortho|"
    "orthography|transcript(ion)?|transkript(ion)?|speech|silences|default|ipa|u",
}
_INTERVIEWER = re.compile(
    r"(?i)(?<![^\W\d_])(interviewer(in)?|intervieweur|int|ivr|iv|explorator(in)?|field ?worker|"
    r"researcher|investigator|experimenter|versuchsleiter(in)?)(?![^\W\d_])"
)
_ROLE = re.compile(
    r"(?i)(informant(in)?|interviewee|respondent|participant|consultant|subject|speaker|"
    r"sprecher(in)?|gewährsperson|proband(in)?|unknown|inf|spk|sp|gp|[a-z])?[ _-]?0?\d?"
)
_WORD = re.compile(r"[^\W_]+")


class SpeakerTier(NamedTuple):
    """A tier and its speaker, whose name is empty if nothing tells it."""

    tier: Tier
    speaker: str
    level: Level


def is_interviewer(name: str) -> bool:
    """Whether a speaker's or a tier's name says that this is who asks the questions."""
    return bool(_INTERVIEWER.search(name))


def is_role(name: str) -> bool:
    """Whether a name such as ``informant``, ``A`` or ``SPK1`` is anyone's in another file."""
    return bool(_ROLE.fullmatch(name)) or is_interviewer(name)


def assign_speakers(tiers: Sequence[Tier]) -> list[SpeakerTier]:
    """A tier's speaker is its participant, or its parent's speaker, or else what its name says."""
    by_name = {tier.name: tier for tier in tiers}
    assigned = []
    for tier in tiers:
        top = tier
        for _ in tiers:
            if top.parent and not top.participant:
                top = by_name.get(top.parent, top)
        named = _name_without_level(top.name)
        misfiled = is_interviewer(named) and not is_interviewer(top.participant)
        speaker = named if misfiled else top.participant or named
        assigned.append(SpeakerTier(tier, speaker, _level(tier)))
    return _merge_layers(assigned)


def main_tiers(tiers: Sequence[SpeakerTier]) -> list[SpeakerTier]:
    """One tier for each speaker: the one with the longest units that has anything on it."""
    spoken = [one for one in tiers if one.tier.intervals and one.level < Level.NOT_SPEECH]
    best: dict[str, SpeakerTier] = {}
    references = {one.tier.name for one in spoken if one.level == Level.REFERENCES}

    def rank(one: SpeakerTier) -> tuple[bool, bool, Level]:
        # A dependent tier is often a translation, unless its parent only numbers the utterances.
        dependent = bool(one.tier.parent) and one.tier.parent not in references
        return one.level == Level.REFERENCES, dependent, one.level

    for one in sorted(spoken, key=rank):
        best.setdefault(fold_name(one.speaker), one)
    informants = [name for name in best if name and not is_interviewer(name)]
    if informants and "" in best and best[""].level > Level.UTTERANCES:
        del best[""]  # an aligner's "words" tier beside the speakers' own
    return list(best.values())


def _level(tier: Tier) -> Level:
    if tier.kind in ("notes", "points") or tier.name.startswith(OUR_PREFIX):
        return Level.NOT_SPEECH
    levels = {_level_of(word) for word in _WORD.findall(tier.name.replace(tier.participant, ""))}
    return max((level for level in levels if level is not None), default=Level.UTTERANCES)


def _level_of(word: str) -> Level | None:
    matches = (level for level, words in _LEVEL_WORDS.items() if re.fullmatch(words, word.lower()))
    return next(matches, None)


def _name_without_level(name: str) -> str:
    """``Anna - words`` and ``ref@Anna`` are both Anna's."""
    rest = _WORD.sub(lambda word: word[0] if _level_of(word[0]) is None else "", name)
    return re.sub(r"^[\W_]+|[\W_]+$", "", rest)


def _merge_layers(tiers: list[SpeakerTier]) -> list[SpeakerTier]:
    """A tier that repeats an earlier one's boundaries annotates it, whatever its name is."""
    merged: list[SpeakerTier] = []
    for one in tiers:
        if not one.tier.participant and not is_interviewer(one.speaker):
            bases = (base.speaker for base in merged if _repeats(one.tier, base))
            one = one._replace(speaker=next(bases, one.speaker))
        merged.append(one)
    return merged


def _repeats(layer: Tier, base: SpeakerTier) -> bool:
    starts = {round(interval.start_s, 3) for interval in layer.intervals}
    ends = {round(interval.end_s, 3) for interval in layer.intervals}
    turns = base.tier.intervals if base.level < Level.NOT_SPEECH else []
    shared = sum(round(start, 3) in starts and round(end, 3) in ends for start, end, _ in turns)
    # Taking turns also shares boundaries, but one's start is then the other's end.
    return shared > 0.8 * len(turns) and not is_interviewer(base.speaker)
