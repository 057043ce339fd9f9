"""How metadata lines up with the dialects. A model can learn a transcriber for a dialect."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import Numbers, group_numbers, speaker_numbers
from dialect_hub.errors import quoted
from dialect_hub.evaluation.metadata import metadata_columns

log = logging.getLogger(__name__)

_REVEALING_F1 = 0.85
NOTABLE_LOSS = 0.1
_SHUFFLES = 20


def warn_of_confounds(rows: pd.DataFrame) -> None:
    """Warn of each metadata column that nearly determines a dialect of these labelled rows."""
    for name, values in metadata_columns(rows).items():
        if revealed := alignment(rows, values)["reveals"]:
            log.warning(
                "%s `dialect-hub cross-validate` measures how much that matters.",
                _describe_revealed(name, revealed),
            )


def confound_warnings(confounds: dict[str, dict[str, Any]]) -> Iterator[str]:
    """A sentence for each finding that should change how the score is read."""
    for name, found in confounds.items():
        if revealed := found["alignment"]["reveals"]:
            yield _describe_revealed(name, revealed)
        recognized = {
            dialect: one["macro_f1"]
            for dialect, one in found["within_dialect"].items()
            if one["macro_f1_interval"][0] > one["chance"]
        }
        if recognized and name not in ("sex", "age"):  # those can be heard in any corpus
            yield (
                f"The {name} can be recognized within {quoted(recognized)}, "
                f"with a macro F1 of up to {max(recognized.values()):.2f}."
            )
        held_out = found["held_out"]
        control = held_out.get("control_macro_f1")
        if control is not None and control - held_out["macro_f1"] >= NOTABLE_LOSS:
            yield (
                f"With each {name} held out of training in turn, macro F1 falls from "
                f"{held_out['usual_macro_f1']:.2f} to {held_out['macro_f1']:.2f}. "
                f"Holding out as many speakers at random gives {control:.2f}."
            )


def confound_table(confounds: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """What ``measure_confounds`` found, as text, with a line for each column."""
    lines = []
    for name, found in confounds.items():
        aligned, held_out = found["alignment"], found["held_out"]
        scores = (held_out.get(f"{kind}macro_f1") for kind in ("usual_", "", "control_"))
        lines.append(
            [
                name,
                f"{aligned['accuracy']:.0%} (chance {aligned['chance']:.0%})",
                *("" if score is None else f"{score:.2f}" for score in scores),
                held_out.get("error"),
            ]
        )
    header = ["Column", "Gives the dialect", "Usual F1", "Held out", "Control", "Not measured"]
    return pd.DataFrame(lines, columns=header).dropna(axis=1, how="all").fillna("")


def within_dialect_table(confounds: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """How well each column is recognized within each dialect that allows the test, as text."""
    lines = [
        [
            name,
            dialect,
            f"{one['n']:,}",
            "{:.2f} ({:.2f}-{:.2f})".format(one["macro_f1"], *one["macro_f1_interval"]),
            f"{one['chance']:.2f}",
        ]
        for name, found in confounds.items()
        for dialect, one in found["within_dialect"].items()
    ]
    return pd.DataFrame(lines, columns=["Column", "Within", "n", "Macro F1", "Chance"])


def _describe_revealed(column: str, dialects: list[str]) -> str:
    """A sentence on a column that gives these dialects away."""
    return (
        f"The column {column!r} nearly determines the label {quoted(dialects)}, "
        f"so a model may learn the {column} in place of the dialect."
    )


def alignment(rows: pd.DataFrame, values: "pd.Series[str]") -> dict[str, Any]:
    """How well the dialect can be guessed from one column alone, counting each speaker once.

    The guess is the commonest dialect of the speaker's value. ``accuracy`` is the share of right
    guesses, and ``chance`` is that share with the values shuffled. ``reveals`` lists the dialects
    that the guess finds with an F1 of 0.85 or more. ``counts`` has the speakers of each value and
    dialect; someone with two values counts under both.
    """
    value, names = pd.factorize(values, sort=True)
    dialect, dialects = pd.factorize(rows["dialect"], sort=True)
    _, firsts = np.unique(group_numbers(speaker_numbers(rows), value, dialect), return_index=True)
    value, dialect, random = value[firsts], dialect[firsts], np.random.default_rng(0)

    def count(value: Numbers) -> Numbers:
        cells = np.bincount(value * len(dialects) + dialect, minlength=len(names) * len(dialects))
        return cells.reshape(len(names), len(dialects))

    counts = count(value)
    shuffled = [count(random.permutation(value)).max(axis=1).sum() for _ in range(_SHUFFLES)]
    shared = counts[counts.sum(axis=1) > 1]  # one speaker's own value says nothing about others
    guess = shared.argmax(axis=1)
    hits = np.bincount(guess, shared.max(axis=1), len(dialects))
    f1 = 2 * hits / (np.bincount(guess, shared.sum(axis=1), len(dialects)) + counts.sum(axis=0))
    # Always guessing the largest dialect has a high F1 too, if that has nearly all the speakers.
    informative = len(set(guess)) > 1
    return {
        "accuracy": float(counts.max(axis=1).sum() / len(firsts)),
        "chance": float(np.mean(shuffled) / len(firsts)),
        "reveals": [str(name) for name in dialects[(f1 >= _REVEALING_F1) & informative]],
        "counts": pd.DataFrame(counts, names, dialects).to_dict("index"),
    }
