"""The default text model at the thesis's size and ten times that, and scoring beside scikit-learn.

The utterances are synthetic: words of one norwegian/ speaker in random order, with one letter in
twenty replaced, as a recognizer would err. ``phones`` has the same letters as tokens without word
boundaries, which makes the most distinct n-grams.
"""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from common import arguments, measure, timed
from speed import joined, plain_pipeline

import dialect_hub

WORDS, ROWS_A_SPEAKER, ERRORS = 13, 200, 0.05


def synthetic(real, count, column, seed=0):
    random, parts = np.random.default_rng(seed), []
    voices = [
        (own["dialect"].iloc[0], " ".join(own["text"]).split())
        for _, own in real.groupby("speaker_id")
    ]
    for number in range(count // ROWS_A_SPEAKER):
        dialect, words = voices[number % len(voices)]
        drawn = random.integers(len(words), size=(ROWS_A_SPEAKER, WORDS)).tolist()
        text = "\n".join(" ".join([words[n] for n in line]) for line in drawn)
        letters = np.frombuffer(text.encode("utf-32-le"), np.uint32).copy()
        spoken = np.flatnonzero(letters > ord(" "))
        wrong = random.choice(spoken, int(ERRORS * len(spoken)))
        letters[wrong] = letters[random.choice(spoken, len(wrong))]
        lines = pa.array(letters.tobytes().decode("utf-32-le").split("\n"))
        if column == "phones":
            lines = pc.replace_substring_regex(lines, " ?([^ ])", r"\1 ")
        parts.append(
            pd.DataFrame(
                {"speaker_id": f"s{number}", "dialect": dialect, column: lines.to_pandas()}
            )
        )
    return pd.concat(parts, ignore_index=True)


def training(args, real):
    for column in args.columns.split(","):
        for count in map(int, args.rows.split(",")):
            if not (file := args.work / f"synthetic-{column}-{count}.parquet").exists():
                synthetic(real, count, column).to_parquet(file)
            model = args.work / f"{file.stem}-model"
            seconds, memory = measure("-m", "dialect_hub", "train", file, "--out", model)
            size = sum(path.stat().st_size for path in model.iterdir()) / 1e6
            print(
                f"train, {count:,} rows of {column}: {seconds:.1f} s, {memory:.2f} GB, "
                f"model {size:.0f} MB",
                flush=True,
            )


def plain_members():
    """The default's three n-gram members in scikit-learn. Its PRLM has no counterpart."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import SGDClassifier
    from sklearn.pipeline import make_pipeline, make_union

    vectorizers = (
        TfidfVectorizer(
            analyzer=unit, ngram_range=(1, n), min_df=2, sublinear_tf=True, lowercase=False
        )
        for unit, n in (("char_wb", 5), ("char_wb", 6), ("word", 2))
    )
    return make_pipeline(make_union(*vectorizers), SGDClassifier(max_iter=1))


def scoring(args, real):
    """The same features on both sides. How well scikit-learn's side is fitted does not matter."""
    test = pd.read_parquet(args.data / "norwegian/test.parquet")
    batches = (test[:1], 30), (test[:100], 10), (test, 3), (synthetic(test, 100_000, "text"), 1)
    quick = plain_pipeline().set_params(logisticregression__max_iter=5)
    for name, plain in (("thesis", quick), ("auto", plain_members())):
        scorers = plain.fit(*joined(real, 8)), dialect_hub.train(real, system=name).system
        for rows, repeats in batches:
            lines = rows["text"].tolist()
            theirs, ours = (
                1000 * min(timed(lambda s=scorer, x=lines: s.predict(x))[0] for _ in range(repeats))
                for scorer in scorers
            )
            print(
                f"{name}, scoring {len(rows):,} rows: scikit-learn {theirs:.2f} ms, "
                f"ours {ours:.2f} ms, {theirs / ours:.1f}x",
                flush=True,
            )


def main():
    args = arguments(
        __doc__, parts="training,scoring", rows="210000,2100000", columns="text,phones"
    )
    warnings.simplefilter("ignore")  # of the unfinished fits
    real = pd.read_parquet(args.data / "norwegian/train.parquet")
    for part in args.parts.split(","):
        {"training": training, "scoring": scoring}[part](args, real)


if __name__ == "__main__":
    main()
