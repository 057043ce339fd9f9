"""The distances between a corpus's varieties, and all that follows from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from sklearn.manifold import ClassicalMDS
from sklearn.metrics import adjusted_rand_score

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.schema import require
from dialect_hub.corpora.speakers import Numbers, group_numbers
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.geography.clusters import Clusters, marker_table
from dialect_hub.geography.varieties import Floats, Varieties
from dialect_hub.systems.joining import join_matrix
from dialect_hub.systems.location import sphere
from dialect_hub.systems.location.sphere import COORDINATES

BY = {"place": "place", "speaker": "speaker_id", "dialect": "dialect"}
MAX_VARIETIES, MAX_CLUSTERS = 1000, 12
AXES = ["mds_1", "mds_2", "mds_3"]


@dataclass(frozen=True, eq=False, repr=False)
class Dialectometry:
    """What ``distances`` finds. A variety is a place, a speaker or a dialect, as ``by`` says.

    Attributes
    ----------
    matrix
        The distances, with the varieties' names on both axes.
    table
        For each variety: its rows, speakers, position and main dialect, its cluster and how often
        it stays there, and three coordinates from multidimensional scaling.
    left_out
        The number of rows that were not used, by reason.
    """

    by: str
    matrix: pd.DataFrame
    table: pd.DataFrame
    clusters: Clusters
    varieties: Varieties
    left_out: dict[str, int]

    @classmethod
    def of(
        cls, corpus: Corpus, column: str, by: str, clusters: int | None = None, seed: int = 0
    ) -> Self:
        """Compare the transcriptions in ``column``, none of which is empty."""
        corpus = named_varieties(corpus, by)
        speakers = _speakers(corpus.rows)
        corpus = corpus.drop(np.bincount(speakers)[speakers] < 2, "the only row of a speaker")
        rows, speakers = corpus.rows, _speakers(corpus.rows)
        numbers, names = pd.factorize(rows["variety"], sort=True)
        _check_count(len(names), by)
        table = _describe(rows, numbers, speakers).set_axis(names.rename(by))
        unit = "characters" if column == "text" else "phones"
        varieties = Varieties(rows[column], unit, numbers, speakers)
        if not (matrix := varieties.distances()).any():
            raise DialectHubError(f"The {by}s do not differ by more than chance. Give more speech.")
        found = Clusters.of(varieties, _cluster_count(table, clusters), seed)
        table = table.assign(cluster=found.labels + 1, membership=found.membership)
        with np.errstate(invalid="ignore"):  # an axis without variance may come out negative
            scaled = ClassicalMDS(len(AXES), metric="precomputed").fit_transform(matrix)
        table[AXES] = np.nan_to_num(scaled)
        frame = pd.DataFrame(matrix, names.rename(None), names.rename(None))
        return cls(by, frame, table, found, varieties, dict(corpus.drop_log))

    @cached_property
    def located(self) -> pd.DataFrame:
        """The lines of ``table`` that have coordinates."""
        return self.table.dropna(subset=COORDINATES)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The ``distance`` and the ``km`` of each pair of varieties that lie apart."""
        names, points = self.located.index, self.located[COORDINATES].to_numpy()
        above = np.triu_indices(len(names), 1)
        distances = self.matrix.loc[names, names].to_numpy()[above]
        pairs = pd.DataFrame(
            {"km": sphere.pairwise_km(points, points)[above], "distance": distances}
        )
        return pairs[pairs["km"] > 0.001]

    @cached_property
    def markers(self) -> pd.DataFrame:
        """The n-grams that best mark each cluster."""
        return marker_table(self.varieties, self.clusters.labels)

    def frequency(self, ngram: str) -> "pd.Series[float]":
        """How often each variety has an n-gram, in 1,000 symbols. ``|`` is the edge of a word."""
        return pd.Series(self.varieties.frequency(ngram), self.table.index, name=ngram)

    def summary(self) -> dict[str, Any]:
        """The figures, as plain values. One that the data does not allow is None."""
        labelled = self.table.dropna(subset="dialect")
        comparable = 1 < labelled["dialect"].nunique() < len(labelled)
        agreement = (
            adjusted_rand_score(labelled["dialect"], labelled["cluster"]) if comparable else None
        )
        scaled = self.table[AXES].to_numpy()
        kept = np.linalg.norm(scaled[:, None] - scaled, axis=2)
        km, distances = self.pairs.to_numpy().T
        return {
            "by": self.by,
            "n": len(self.table),
            "located": len(self.located),
            "correlation_km": _correlation(distances, km),
            "correlation_log_km": _correlation(distances, np.log(km)),
            "correlation_mds": _correlation(squareform(self.matrix), squareform(kept)),
            "adjusted_rand_index": agreement,
            "clusters": [
                {
                    "cluster": number,
                    "size": int((self.table["cluster"] == number).sum()),
                    "stability": float(stability),
                    "markers": list(self.markers["ngram"][self.markers["cluster"] == number]),
                }
                for number, stability in enumerate(self.clusters.stability, 1)
            ],
            "left_out": self.left_out,
        }


def named_varieties(corpus: Corpus, by: str) -> Corpus:
    """The rows that belong to a variety, with its name in the column ``variety``."""
    if by not in BY:
        raise DialectHubError(f"--by takes {quoted(BY)}, not {by!r}.")
    rows = corpus.rows
    if by == "place" and "place" not in rows and "latitude" in rows:
        north, east = (rows[name].map("{:.2f}".format, na_action="ignore") for name in COORDINATES)
        rows = rows.assign(place=north.astype("str") + ", " + east.astype("str"))
    require(rows, BY[by], f"--by {by}")
    names = rows[BY[by]].astype("str").str.replace(r"[\s\v\x85]+", " ", regex=True).str.strip()
    corpus = corpus.with_rows(rows.assign(variety=names)).drop(names.fillna("") == "", f"no {by}")
    _check_count(corpus.rows["variety"].nunique(), by)
    return corpus


def _check_count(count: int, by: str) -> None:
    if not len(AXES) <= count <= MAX_VARIETIES:
        raise DialectHubError(
            f"Distances need {len(AXES)} to {MAX_VARIETIES:,} {by}s with two rows or more of a "
            f"speaker, not {count:,}. Choose another --by, or other rows with --where."
        )


def _speakers(rows: pd.DataFrame) -> Numbers:
    """A variety's rows without a speaker id count as one speaker's."""
    ids = rows["speaker_id"].fillna("") if "speaker_id" in rows else np.zeros(len(rows))
    return group_numbers(ids, rows["variety"])


def _describe(rows: pd.DataFrame, numbers: Numbers, speakers: Numbers) -> pd.DataFrame:
    known = rows.reindex(columns=[*COORDINATES, "dialect"])
    vectors = sphere.to_vectors(known[COORDINATES])
    vectors[known[COORDINATES].isna().any(axis=1).to_numpy()] = 0
    sums = join_matrix(numbers) @ vectors
    points = np.where(sums.any(axis=1)[:, None], sphere.to_points(sums).round(5), np.nan)
    counts = {
        "rows": np.bincount(numbers),
        "speakers": pd.Series(speakers).groupby(numbers).nunique(),
    }
    dialects = known["dialect"].groupby(numbers).agg(lambda own: next(iter(own.mode()), np.nan))
    return pd.DataFrame(counts | dict(zip(COORDINATES, points.T, strict=True))).assign(
        dialect=dialects
    )


def _cluster_count(table: pd.DataFrame, asked: int | None) -> int:
    """By default as many as there are dialects, or else about the root of half the varieties."""
    most, dialects = min(MAX_CLUSTERS, len(table) - 1), table["dialect"].nunique()
    if asked is None:
        return dialects if 2 <= dialects <= most else int(np.clip(np.sqrt(len(table) / 2), 2, most))
    if not 2 <= asked <= most:
        raise DialectHubError(f"--clusters takes a number from 2 to {most} here, not {asked}.")
    return asked


def _correlation(first: Floats, second: Floats) -> float | None:
    varies = len(first) > 2 and np.ptp(first) > 0 and np.ptp(second) > 0
    return float(np.corrcoef(first, second)[0, 1]) if varies else None
