"""Word stress: training time, memory, and marking speed beside the paper's method.

    python benchmarks/stress.py DATA [--large LEXICON]

Without --large, the large lexicon is made of copies of slovene/ with their consonants shuffled.
Word errors come from recipes/slovene_stress.py.
"""

import logging
import random
from dataclasses import replace

from common import arguments, measure, timed
from threadpoolctl import threadpool_limits

from dialect_hub import stress
from dialect_hub.stress.evaluation import family_folds
from dialect_hub.stress.lexicons import read_lexicon
from dialect_hub.stress.paper import PaperMethod

CONSONANTS, LARGE_ROWS = "bcčdfgkpsštzž", 600_000


def shuffled(text, seed):
    other = "".join(random.Random(seed).sample(CONSONANTS, len(CONSONANTS)))
    return text.translate(str.maketrans(CONSONANTS, other))


def fastest(work):
    return min(timed(work)[0] for _ in range(3))


def side_by_side(lexicon):
    training, rows = next(family_folds(lexicon, 3, 0))
    test = lexicon[rows[~lexicon[rows].rows["form"].duplicated()]]
    forms, tags = test.rows["form"].tolist(), test.rows["tags"].tolist()
    seconds, marker = timed(lambda: stress.train(training))
    print(
        f"One fold, {len(forms):,} distinct unseen words, one thread. Trained in {seconds:.1f} s."
    )
    ways = {
        "default, running text": lambda: marker.mark(" ".join(forms)),
        "default, tags and 5 alternatives": lambda: marker.analyze_words(forms, tags),
    }
    for learner in ("random-committee", "adaboost"):
        seconds, paper = timed(lambda name=learner: PaperMethod(name).fit(training))
        ways[f"{learner}, trained in {seconds:.1f} s"] = lambda p=paper: p.predict(replace(test))
    for name, work in ways.items():
        print(f"  {name}: {len(forms) / fastest(work):,.0f} words/s")
    print(f"  one sentence: {1000 * fastest(lambda: marker.mark(' '.join(forms[:10]))):.1f} ms")


def through_the_command(source, large, lexicon, work):
    command = ("-m", "dialect_hub", "stress")
    for name, path in (("slovene", source), ("large", large)):
        seconds, peak = measure(*command, "train", path, "--out", work / f"stress-{name}")
        print(f"train, {name}: {seconds:.1f} s, {peak:.2f} GB")
    known = " ".join(lexicon.rows["form"].unique())
    new = {word for seed in range(100, 130) for word in shuffled(known, seed).split()}
    unseen = sorted(new - set(known.split()))
    draw = random.Random(0)
    texts = {
        "one sentence": unseen[:10],
        "distinct unseen words": draw.sample(unseen, len(unseen)),
        "known and unseen words, repeating": draw.choices(
            unseen[:25_000] + known.split(), k=5_000_000
        ),
    }
    for name, words in texts.items():
        (work / "stress.txt").write_text(" ".join(words), "utf-8")
        seconds, peak = measure(*command, "mark", work / "stress-slovene", work / "stress.txt")
        print(f"mark, {name}: {len(words):,} words, {seconds:.1f} s, {peak:.2f} GB")


def main():
    args = arguments(__doc__, large="")
    logging.disable(logging.WARNING)
    source, large = args.data / "slovene" / "slv.tsv", args.large or args.work / "large.tsv"
    if not args.large:
        text = source.read_text("utf-8")
        rows = dict.fromkeys(
            r for n in range(12) for r in shuffled(text, n).splitlines(True) if r.strip()
        )
        large.write_text("".join(list(rows)[:LARGE_ROWS]), "utf-8")
    lexicon = read_lexicon(source)
    through_the_command(source, large, lexicon, args.work)
    with threadpool_limits(1):
        side_by_side(lexicon)


if __name__ == "__main__":
    main()
