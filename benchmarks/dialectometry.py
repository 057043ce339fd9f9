"""How distances agree with kilometres and dialect groups, and whether less speech changes them."""

import numpy as np
import pandas as pd
from common import arguments
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize

import dialect_hub
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.speakers import group_numbers
from dialect_hub.geography.varieties import Varieties
from dialect_hub.systems.location.sphere import COORDINATES, pairwise_km


def ours(rows):
    places = pd.factorize(rows["place"], sort=True)[0]
    varieties = Varieties(rows["text"], "characters", places, group_numbers(rows["speaker_id"]))
    return varieties.distances()


def hellinger(rows):
    """The usual distance between two places' n-gram frequencies, for comparison."""
    texts = rows.groupby("place")["text"].agg(" ".join)
    counts = CountVectorizer(analyzer="char", ngram_range=(1, 3), lowercase=False)
    return euclidean_distances(normalize(counts.fit_transform(texts), "l1").sqrt())


def thinning(rows):
    """Every other place keeps less speech. What happens to the distances among those places?

    Noise makes neighbours look less alike, so the change is taken over pairs within 100 km.
    """
    places = sorted(rows["place"].unique())
    chosen, spared = np.ix_(*[np.arange(0, len(places), 2)] * 2), ~rows["place"].isin(places[::2])
    drawn = np.random.default_rng(0).random(len(rows))
    cuts = {
        "a quarter of the rows": drawn < 1 / 4,
        "a tenth of the rows": drawn < 1 / 10,
        "one speaker": rows["speaker_id"] == rows.groupby("place")["speaker_id"].transform("first"),
    }
    points = rows.groupby("place")[COORDINATES].first().to_numpy()
    near = squareform(pairwise_km(points, points)[chosen], checks=False) < 100
    print("| Distance | They keep | Change between neighbours | Correlation with before |")
    for distance in (ours, hellinger):
        before = squareform(distance(rows)[chosen], checks=False)
        for name, kept in cuts.items():
            after = squareform(distance(rows[kept | spared])[chosen], checks=False)
            change, r = (
                after[near].mean() / before[near].mean() - 1,
                np.corrcoef(before, after)[0, 1],
            )
            print(f"| {distance.__name__} | {name} | {change:+.1%} | {r:.2f} |", flush=True)


def main():
    args = arguments(__doc__, sets="norwegian,archimob")
    for name in args.sets.split(","):
        rows = Corpus.read(args.data / name).rows
        summary = dialect_hub.distances(rows).summary()
        stability = [round(cluster["stability"], 2) for cluster in summary.pop("clusters")]
        print(name, summary, f"stability {stability}")
        if name == "norwegian":
            thinning(rows)


if __name__ == "__main__":
    main()
