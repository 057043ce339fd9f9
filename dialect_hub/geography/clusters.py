"""Clusters of varieties, how stable they are, and the n-grams that mark them."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, leaves_list, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics.cluster import contingency_matrix

from dialect_hub.corpora.speakers import Numbers, group_numbers
from dialect_hub.geography.varieties import Floats, Varieties

RESAMPLES = 100
_MARKERS = 10


class Clusters(NamedTuple):
    """Ward's clusters, numbered from 0 in the dendrogram's order.

    Attributes
    ----------
    tree, labels
        SciPy's linkage matrix, and each variety's cluster.
    stability
        For each cluster, its mean Jaccard similarity to the most similar cluster of a resample.
    membership
        For each variety, the share of resamples in which it is in that most similar cluster.
    """

    tree: Floats
    labels: Numbers
    stability: Floats
    membership: Floats

    @classmethod
    def of(cls, varieties: Varieties, count: int, seed: int) -> Self:
        """Cluster the varieties, and again for each resample of their speakers and rows."""
        tree, labels = _ward(varieties.distances(), count)
        random, similarities, stays = np.random.default_rng(seed), [], []
        for _ in range(RESAMPLES):
            _, again = _ward(varieties.distances(random), count)
            both = contingency_matrix(labels, again)
            jaccard = both / (both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both)
            similarities.append(jaccard.max(axis=1))
            stays.append(again == jaccard.argmax(axis=1)[labels])
        return cls(tree, labels, np.mean(similarities, axis=0), np.mean(stays, axis=0))


def marker_table(varieties: Varieties, labels: Numbers) -> pd.DataFrame:
    """Each cluster's most typical n-grams. Frequencies are in 1,000 symbols."""
    lines = []
    for cluster in range(labels.max() + 1):
        own = labels == cluster
        for ngram, effect in _markers(varieties, own):
            frequency = varieties.frequency(ngram)
            lines.append(
                (cluster + 1, ngram, frequency[own].mean(), frequency[~own].mean(), effect)
            )
    return pd.DataFrame(lines, columns=["cluster", "ngram", "inside", "outside", "effect"])


def _markers(varieties: Varieties, own: NDArray[np.bool_]) -> Iterator[tuple[str, float]]:
    """By the standardized difference of the shares' roots. Parts of a marker are not repeated."""
    roots = np.sqrt(varieties.sample.shares)
    spread = np.sqrt(roots[own].var(axis=0) + roots[~own].var(axis=0))
    effects = (roots[own].mean(axis=0) - roots[~own].mean(axis=0)) / (
        spread + np.median(spread) + 1e-9
    )
    chosen = list[str]()
    for column in np.argsort(-effects, kind="stable"):
        ngram = varieties.ngrams[column]
        if effects[column] <= 0 or len(chosen) == _MARKERS:
            return
        if ngram.strip("| ") and not any(ngram in other or other in ngram for other in chosen):
            chosen.append(ngram)
            yield ngram, float(effects[column])


def _ward(distances: Floats, count: int) -> tuple[Floats, Numbers]:
    tree = linkage(squareform(distances), "ward")
    leaves, labels = leaves_list(tree), np.empty(len(distances), np.intp)
    labels[leaves] = group_numbers(cut_tree(tree, count)[leaves, 0])
    return tree, labels
