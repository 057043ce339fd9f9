"""Finding rows in which different speakers say the same thing.

A ``sentence`` column tells that outright. Otherwise rows are compared by their n-grams: of phones,
of letters, or of the clusters that their encoder frames fall into.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.corpora.encoder_frames import unpack
from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems.checks import check_array, check_indices, check_value
from dialect_hub.systems.joining import join_matrix

Floats = NDArray[np.float32]

REPEATED_SHARE = 0.25
"""A text counts as repeated, or as shared, where more than this share of the rows has a match."""

_FRAMES = "encoder_frames"
# For each column, in the order of preference: the n-grams' length, and the cosine of a match.
_COMPARISONS = {"text": (4, 0.4), _FRAMES: (2, 0.15), "phones": (3, 0.35)}
_SAMPLE_ROWS, _BUCKETS = 2000, 1 << 18
_FEWEST_NGRAMS = 20  # different people say the same short things
_MOST_SYMBOLS = 300  # any two long texts share many n-grams
_CLUSTERS, _CLUSTERED_ROWS, _CLUSTERING_STEPS = 256, 300, 4
_NEIGHBOURS, _SMOOTHING_STEPS, _RANKINGS = 20, 400, 2


class TextSample(NamedTuple):
    """The hashed n-grams of some rows. Row ``i`` has ``ngrams[offsets[i]:offsets[i + 1]]``.

    ``centres`` turn frames into symbols. ``coverage`` is the share of the corpus that is here.
    """

    column: str
    centres: Floats
    ngrams: NDArray[np.int32]
    offsets: NDArray[np.int32]
    coverage: float

    @classmethod
    def of(cls, rows: pd.DataFrame, total: int) -> Self | None:
        """From some of a corpus's ``total`` rows, if a column tells what they say."""
        present = (name for name in _COMPARISONS if name in rows and rows[name].notna().any())
        if not (column := next(present, None)):
            return None
        centres = _cluster(rows[column]) if column == _FRAMES else np.empty((0, 0), np.float32)
        found = _hashed_ngrams(rows[column], centres)
        return cls(column, centres, found.indices, found.indptr, len(rows) / total)

    def check(self) -> None:
        """Raise ValueError unless the arrays fit together."""
        check_array(self.centres, "the text's centres", None, None)
        size = check_indices(self.ngrams, "the text's n-grams", None, 0, _BUCKETS)
        check_indices(self.offsets, "the text's offsets", None, 0, size + 1)
        check_value(self.column in _COMPARISONS and (np.diff(self.offsets) >= 0).all(), "the text")

    def similarities(self, rows: pd.DataFrame | None = None) -> Floats:
        """The cosine of each of these rows, or of the sample's own, with each row of the sample.

        It is NaN for a row that is too short to be compared.
        """
        ones = np.ones(len(self.ngrams), np.float32)
        own = sparse.csr_array((ones, self.ngrams, self.offsets), (len(self.offsets) - 1, _BUCKETS))
        given = own if rows is None else _hashed_ngrams(rows[self.column], self.centres)
        idf = np.log((own.shape[0] + 2) / (np.bincount(self.ngrams, minlength=_BUCKETS) + 1))
        cosines = (_unit_rows(given, idf) @ _unit_rows(own, idf).T).toarray()
        cosines[np.diff(given.indptr) == 0] = np.nan
        return cosines

    def matched_share(self, similarities: Floats) -> float:
        """The share of the comparable rows that have a match. Without any, it is NaN."""
        best = pd.Series(similarities.max(axis=1)).dropna()
        return float((best > _COMPARISONS[self.column][1]).mean())


def sample_rows(speakers: Numbers) -> Numbers:
    """As many rows as are compared at once. They are whole speakers', or a long speaker's first."""
    rank = np.random.default_rng(0).permutation(speakers.max() + 1)[speakers]
    late = pd.Series(speakers).groupby(speakers).cumcount().to_numpy() // (_SAMPLE_ROWS // 10)
    return np.sort(np.lexsort([rank, late])[:_SAMPLE_ROWS])


def sentences(rows: pd.DataFrame) -> "pd.Series[str] | None":
    """What was read, without case and punctuation, if most rows say."""
    if "sentence" not in rows:
        return None
    text = rows["sentence"].astype("str").str.normalize("NFC").str.lower()
    text = text.str.replace(r"[\s.,;:!?\"'«»„“”‘’()–-]+", "", regex=True)
    return text.mask(text == "") if (text.str.len() > 0).mean() > 0.5 else None


def text_halves(rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> Numbers | None:
    """Where a corpus repeats its text, 0 or 1 for each row, such that the halves say other things.

    The result is None where each speaker has words of their own.
    """
    if (read := sentences(rows)) is not None:
        numbers = pd.factorize(read)[0]
        readers = pd.Series(speakers).groupby(numbers).transform("nunique")[numbers >= 0]
        if (readers > 1).mean() <= REPEATED_SHARE:
            return None
        if 1 / 4 < (numbers % 2).mean() < 3 / 4:  # a single passage is halved by its content
            return np.asarray(numbers % 2, np.intp)
    chosen = sample_rows(speakers)
    if not (sample := TextSample.of(rows.iloc[chosen], len(rows))):
        return None
    similarities = sample.similarities() * (speakers[chosen, None] != speakers[chosen])
    if not sample.matched_share(similarities) > REPEATED_SHARE:
        return None
    place = np.empty(len(rows))
    place[chosen] = _smoothest_values(_neighbours(similarities), labels[chosen])
    rest = np.setdiff1d(np.arange(len(rows)), chosen)
    for start in range(0, len(rest), _SAMPLE_ROWS):
        block = rest[start : start + _SAMPLE_ROWS]
        place[block] = _neighbours(sample.similarities(rows.iloc[block])) @ place[chosen]
    return np.asarray(place > np.median(place), np.intp)


def _neighbours(similarities: Floats) -> sparse.csr_array:
    """Weights on each row's closest matches, which add up to 1."""
    weights = np.nan_to_num(similarities) ** 2
    weights *= weights >= np.sort(weights, axis=1)[:, -_NEIGHBOURS:][:, :1]
    return sparse.csr_array(weights / (weights.sum(axis=1, keepdims=True) + 1e-12))


def _smoothest_values(neighbours: sparse.csr_array, labels: Numbers) -> NDArray[np.floating]:
    """A number for each row that differs little from its neighbours', as in spectral bisection.

    They are ranks within each dialect, so that they follow the text and not the dialect.
    """
    values: NDArray[np.floating] = np.random.default_rng(0).random(len(labels))
    for _ in range(_RANKINGS):
        for _ in range(_SMOOTHING_STEPS):
            values = (values + neighbours @ values) / 2
        values = pd.Series(values).groupby(labels).rank(method="first", pct=True).to_numpy()
    return values


def _hashed_ngrams(cells: "pd.Series[Any]", centres: Floats) -> sparse.csr_array:
    """Which n-grams each row has. A row with too few has none."""
    length, found = _COMPARISONS[str(cells.name)][0], []
    for cell in cells:
        symbols = np.empty(0, np.int64) if pd.isna(cell) else _symbols(cell, centres)
        symbols = symbols[np.diff(symbols, prepend=-1) != 0][:_MOST_SYMBOLS]
        hashes = np.zeros(max(0, len(symbols) - length + 1), np.int64)
        for position in range(length):
            hashes = (hashes * 40_507 + symbols[position:][: len(hashes)]) % (_BUCKETS - 5)
        found.append(np.unique(hashes) if len(hashes) >= _FEWEST_NGRAMS else hashes[:0])
    ngrams = np.concatenate(found).astype(np.int32)
    offsets = np.cumsum([0, *map(len, found)], dtype=np.int32)
    ones = np.ones(len(ngrams), np.float32)
    return sparse.csr_array((ones, ngrams, offsets), (len(found), _BUCKETS))


def _symbols(cell: str | bytes, centres: Floats) -> NDArray[np.int64]:
    if not isinstance(cell, str):
        return (_centred_frames(cell) @ centres.T).argmax(axis=1)
    letters = "".join(cell.lower().replace("|", "").split())
    return np.frombuffer(letters.encode("utf-32-le", "replace"), "<u4").astype(np.int64)


def _centred_frames(cell: bytes) -> Floats:
    """Taking out a row's mean takes out most of the voice."""
    frames = unpack(cell).values
    return frames - frames.mean(axis=0)


def _cluster(cells: "pd.Series[Any]") -> Floats:
    """Spherical k-means on standardized frames. The centres take frames as they are."""
    spoken, random = cells.dropna(), np.random.default_rng(0)
    chosen = spoken.iloc[random.permutation(len(spoken))[:_CLUSTERED_ROWS]]
    frames = np.vstack([_centred_frames(cell) for cell in chosen])
    frames /= (spread := frames.std(axis=0) + np.float32(1e-6))
    centres = frames[random.permutation(len(frames))[:_CLUSTERS]]
    for _ in range(_CLUSTERING_STEPS):
        centres = join_matrix((frames @ centres.T).argmax(axis=1)) @ frames
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-12
    return centres / spread


def _unit_rows(present: sparse.csr_array, idf: NDArray[np.floating]) -> sparse.csr_array:
    weighted = present * idf
    return sparse.csr_array(
        weighted / np.sqrt((weighted**2).sum(axis=1) + 1e-12)[:, None], dtype="f"
    )
