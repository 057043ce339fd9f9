"""The few sentences that open a report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dialect_hub.evaluation.trials import Trials
from dialect_hub.reporting.results import Predictions, confusion_counts, score
from dialect_hub.reporting.speakers import MISJUDGED, noun_of

_NAMED_PAIRS, _NAMED_SPEAKERS = 3, 5
_FEW_SPEAKERS = 5  # of one dialect
_OVERCONFIDENCE = 0.1


def summary(
    main: Predictions, speakers: pd.DataFrame, warnings: Sequence[str]
) -> dict[str, list[str]]:
    """Sentences by question. ``speakers`` are those of ``main``, as in ``speaker_table``."""
    return {
        "How good": _how_good(main),
        "On what speech": _on_what_speech(main),
        "What is confused": [_confused(main)],
        "Who is misjudged": [_misjudged(speakers)],
        "What to distrust": [*_doubts(main), *warnings],
    }


def _how_good(main: Predictions) -> list[str]:
    sentences = []
    for name in dict.fromkeys([main.longest_level, "1"]):
        found = score(main.levels[name], len(main.dialects))
        speech = {"1": "one utterance", "speaker": "all of a speaker's speech"}
        bounds = f" (95% interval {found['low']:.2f} to {found['high']:.2f})"
        sentences.append(
            f"On {speech.get(name, 'a whole recording')}, macro F1 is {found['macro F1']:.2f}"
            f"{'' if np.isnan(found['low']) else bounds}, and {found['accuracy']:.0%} of "
            f"{found['decisions']:,} answers are right."
        )
    return [*sentences, f"Guessing would get {1 / len(main.dialects):.0%} right."]


def _on_what_speech(main: Predictions) -> list[str]:
    rows, single = main.rows, main.levels["1"]
    who = f"{rows['speaker_id'].nunique():,} speakers" if "speaker_id" in rows else "unknown people"
    sentences = [main.method, f"They come from {who} in {rows['dialect'].nunique()} dialects."]
    if single.seconds is not None:
        sentences.append(f"An utterance lasts {single.seconds.mean():.1f} s on average.")
    said = {
        "same": "The test and the training speakers say the same text.",
        "different": "The test speakers say other things than the training speakers.",
    }
    unknown = "It is not known whether the test and the training speakers say the same text."
    return [*sentences, said.get(main.shared_text, unknown)]


def _confused(main: Predictions) -> str:
    counts = confusion_counts(main.levels[main.longest_level], len(main.dialects))
    totals, errors = counts.sum(axis=1), counts - np.diag(counts.diagonal())
    unit = "utterances" if main.longest_level == "1" else f"{main.longest_level}s"
    commonest = np.argsort(-errors, axis=None, kind="stable")[:_NAMED_PAIRS]
    pairs = [
        f"{main.dialects[true]} is taken for {main.dialects[answer]} in "
        f"{errors[true, answer]:,} of {totals[true]:,} {unit}"
        for true, answer in zip(*np.unravel_index(commonest, errors.shape), strict=True)
        if errors[true, answer]
    ]
    return (
        f"Most often, {'; '.join(pairs)}."
        if pairs
        else f"No dialects are confused on whole {unit}."
    )


def _misjudged(speakers: pd.DataFrame) -> str:
    if speakers.empty:
        return "That cannot be told, since the rows name no speakers or recordings."
    names, noun = speakers.iloc[:, 0][speakers[MISJUDGED]], noun_of(speakers)
    if names.empty:
        return f"None of these {len(speakers):,} {noun}s."
    more = f" and {len(names) - _NAMED_SPEAKERS:,} more" if len(names) > _NAMED_SPEAKERS else ""
    listed = ", ".join(map(str, names[:_NAMED_SPEAKERS]))
    return f"{len(names):,} of these {len(speakers):,} {noun}s: {listed}{more}."


def _doubts(main: Predictions) -> list[str]:
    rows, single, doubts = main.rows, main.levels["1"], []
    if "speaker_id" in rows:
        sizes = rows.groupby("dialect")["speaker_id"].nunique()
        if few := int((sizes < _FEW_SPEAKERS).sum()):
            doubts.append(
                f"Fewer than {_FEW_SPEAKERS} speakers were tested in {few} of {len(sizes)} "
                "dialects, so one speaker can move the score a long way."
            )
    if (gap := _overconfidence(single)) > _OVERCONFIDENCE:
        doubts.append(f"On one utterance, the probabilities are {gap:.2f} too high on average.")
    if unfamiliar := int(single.unfamiliar.sum()):
        doubts.append(
            f"{unfamiliar:,} of {len(single.truth):,} utterances are unfamiliar to the system. "
            "They would get no dialect, and are scored here by its best guess."
        )
    return doubts


def _overconfidence(trials: Trials) -> float:
    return float(
        trials.probabilities.max(axis=1).mean() - (trials.predicted == trials.truth).mean()
    )
