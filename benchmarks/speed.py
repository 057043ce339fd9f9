"""Training and scoring, each beside the usual library, in one run."""

import warnings

import numpy as np
import pandas as pd
from common import arguments, timed
from sklearn.metrics import f1_score

from dialect_hub.corpora.speakers import group_numbers
from dialect_hub.systems import PRLMSystem, make_system
from dialect_hub.systems.gmm.mixture import Mixture, expect, maximize
from dialect_hub.systems.joining import chunk_numbers, first_rows, join_matrix


def joined(rows, size, keep_rest=False):
    numbers = chunk_numbers(group_numbers(rows["speaker_id"]), size, keep_rest)
    runs = rows[numbers >= 0].groupby(numbers[numbers >= 0])
    return runs["text"].agg(" ".join), runs["dialect"].first()


def plain_pipeline():
    """The thesis's best setting, as one would write it with scikit-learn."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(3, 4), lowercase=False),
        LogisticRegression(solver="saga", C=100, max_iter=200, random_state=0),
    )


def ngram(train, test):
    pipeline = plain_pipeline()
    theirs, _ = timed(lambda: pipeline.fit(*joined(train, 8)))
    ours, system = timed(lambda: make_system("thesis").fit(train, train["dialect"]))
    print(f"n-grams: scikit-learn {theirs:.1f} s, ours {ours:.2f} s: {theirs / ours:.1f}x")
    statistics = system.statistics(test)
    for size in (1, 5, 20):
        texts, truth = joined(test, size)
        join = join_matrix(chunk_numbers(group_numbers(test["speaker_id"]), size, False))
        assert list(test["dialect"].to_numpy()[first_rows(join)]) == list(truth)
        answers = (
            pipeline.predict(texts),
            system.classes_[system.scores(join @ statistics).argmax(1)],
        )
        scores = [f1_score(truth, answer, average="macro") for answer in answers]
        print(f"  F1 at {size}: scikit-learn {scores[0]:.4f}, ours {scores[1]:.4f}", flush=True)


def prlm(train, test):
    from nltk.lm import KneserNeyInterpolated, StupidBackoff
    from nltk.lm.preprocessing import padded_everygram_pipeline
    from nltk.util import trigrams

    def nltk_fit(kind):
        models = []
        for _, own in train.groupby("dialect"):
            models.append(kind(order=3))
            models[-1].fit(*padded_everygram_pipeline(3, [list(line) for line in own["text"]]))
        return models

    def nltk_score(models, lines):
        for line in lines:
            grams = list(trigrams(["<s>", "<s>", *line, "</s>"]))
            [sum(model.logscore(gram[2], gram[:2]) for gram in grams) for model in models]

    for smoothing, kind, count in (
        ("backoff", StupidBackoff, 2000),
        ("kneser-ney", KneserNeyInterpolated, 30),
    ):
        system = PRLMSystem(smoothing=smoothing)
        fit = min(timed(lambda s=system: s.fit(train, train["dialect"]))[0] for _ in range(3))
        score = min(timed(lambda s=system: s.predict(test))[0] for _ in range(3))
        their_fit, models = timed(lambda k=kind: nltk_fit(k))
        sample = test["text"].sample(count, random_state=0)
        their_score = timed(lambda m=models, s=sample: nltk_score(m, s))[0]
        their_score *= test["text"].str.len().sum() / sample.str.len().sum()
        print(
            f"PRLM, {smoothing}, against nltk's {kind.__name__}: training {their_fit:.1f} s and "
            f"{fit:.3f} s, {their_fit / fit:.0f}x; "
            f"scoring {their_score:.0f} s (scaled from {count} "
            f"rows) and {score:.3f} s, {their_score / score:.0f}x",
            flush=True,
        )


def em(device):
    from sklearn.mixture import GaussianMixture

    random = np.random.default_rng(0)
    centres = random.normal(0, 0.7, (512, 56))
    frames = (
        centres[random.integers(512, size=200_000)] + random.normal(0, 0.7, (200_000, 56))
    ).astype("f")
    start = Mixture(np.full(512, 1 / 512), frames[:512].astype(float), np.ones((512, 56)))

    def theirs(passes, dtype):
        initial = {
            "weights_init": start.weights,
            "means_init": start.means,
            "precisions_init": start.variances,
        }
        initial = {name: value.astype(dtype) for name, value in initial.items()}
        return GaussianMixture(512, covariance_type="diag", max_iter=passes, tol=0, **initial).fit(
            frames.astype(dtype)
        )

    def ours(passes):
        mixture = start
        for _ in range(passes):
            mixture = maximize(moments := expect(mixture, [frames], device))
        return moments.log_likelihood / len(frames)

    ours(1)
    seconds, likelihood = timed(lambda: ours(6))
    print(f"EM pass on {device}: ours {seconds / 6:.3f} s, log-likelihood {likelihood:.4f}")
    for dtype in ("float32", "float64"):
        theirs(1, dtype)
        (short, _), (long, model) = (timed(lambda n=n, d=dtype: theirs(n, d)) for n in (1, 6))
        their_pass = (long - short) / 5  # without its set-up and its final pass
        print(
            f"  scikit-learn in {dtype}: {their_pass:.2f} s, {6 * their_pass / seconds:.1f}x; "
            f"log-likelihood {model.lower_bound_:.4f}"
        )


def main():
    args = arguments(__doc__, parts="ngram,prlm,em", device="cpu")
    warnings.simplefilter("ignore")  # saga does not converge in 200 passes, nor EM in 6
    for part in args.parts.split(","):
        if part == "em":
            em(args.device)
        else:
            splits = (
                pd.read_parquet(args.data / f"norwegian/{name}.parquet")
                for name in ("train", "test")
            )
            {"ngram": ngram, "prlm": prlm}[part](*splits)


if __name__ == "__main__":
    main()
