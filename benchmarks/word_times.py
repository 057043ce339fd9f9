"""How far exported times lie from those of a recording's own word tiers.

Run it as: python benchmarks/word_times.py RECORDING
"""

import itertools
import sys
from pathlib import Path

import numpy as np

import dialect_hub
from dialect_hub.corpora.tiers.files import annotation_beside, read_annotation
from dialect_hub.features.phones import phone_spans

SAME_WORD_S = 0.4


def recognized_words(rows):
    for row in rows:
        tokens = zip(row["phones"].split(), row["start_s"] + phone_spans(row), strict=True)
        for is_boundary, run in itertools.groupby(tokens, lambda token: token[0] == "|"):
            if not is_boundary:
                letters, spans = zip(*run, strict=True)
                yield spans[0][0], spans[-1][1], "".join(letters).lower()


def main(recording):
    tiers = read_annotation(annotation_beside(recording)).tiers
    reference = [word for tier in tiers if "words" in tier.name for word in tier.intervals]
    corpus = dialect_hub.Corpus.read(recording, tier="none")
    rows = dialect_hub.transcribe(corpus, recognizer="english")["train"]
    for label, found in (("stored", rows), ("derived", rows.remove_columns("phone_ends_s"))):
        errors_ms = 1000 * np.array(
            [
                (start_s - word.start_s, end_s - word.end_s)
                for start_s, end_s, text in recognized_words(found)
                for word in reference
                if word.text.lower() == text and abs(word.start_s - start_s) < SAME_WORD_S
            ]
        )
        print(f"With {label} ends, {len(errors_ms)} of {len(reference)} words were recognized.")
        for name, errors in zip(("Starts", "Ends"), errors_ms.T, strict=True):
            print(
                f"  {name} are a median of {np.median(abs(errors)):.0f} ms off; "
                f"{np.mean(abs(errors) <= 100):.0%} are within 100 ms, and "
                f"{np.mean(errors > 0):.0%} are late."
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
