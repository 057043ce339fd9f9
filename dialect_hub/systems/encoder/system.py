"""The encoder system."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dialect_hub.corpora.encoder_frames import unpack
from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems.base import Scores, Statistics, System, check_setting, sum_rows
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.encoder.familiarity import Familiarity
from dialect_hub.systems.encoder.pooling import Codebooks, Pooling
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.ranges import Range, Space
from dialect_hub.systems.ridge import Floats, Parts, fit_ridge

FRAMES, AUGMENTED_FRAMES = "encoder_frames", "augmented_frames"
SAMPLE_ROWS = 2000
_SAMPLE_FRAMES, _ROWS_SCORED_AT_ONCE = 20_000, 256
_SPEAKER_VARIANCE = 0.25


@dataclass(kw_only=True, eq=False, repr=False)
class EncoderSystem(System):
    """Ridge regression on an encoder's frames, pooled by kind of sound.

    The frames are clustered. A row's pooled residuals in all clusters, whitened and at unit length,
    are a training example. The whitening damps the directions in which noise, rooms and channels
    move a frame. It learns them from the rows that have ``augmented_frames``, which should be all
    rows or a random ``SAMPLE_ROWS`` of them.

    A row's statistics are its number of frames, and that number times its novelty and times each
    dialect's score. So joined rows get the mean of their rows' scores, and more speech only
    averages errors out.

    Parameters
    ----------
    alpha
        The ridge penalty.
    codebooks, clusters
        The number of clusterings, and of clusters in each.
    shrinkage
        Added to the eigenvalues of the frames' correlations before whitening.
    nuisance
        The weight, in the whitening, of what augmentation changes. At 0, training needs no
        ``augmented_frames``.
    block
        The rows that are solved for at once.
    seed
        For the clusters and the order of the rows.
    """

    name = "encoder"

    alpha: float = 0.4
    codebooks: int = 3
    clusters: int = 16
    shrinkage: float = 0.4
    nuisance: float = 3.0
    block: int = 2000
    seed: int = 0

    def reads(self, rows: pd.DataFrame) -> list[str]:
        return [FRAMES]

    def search_space(self) -> Space:
        return {"alpha": Range(0.03, 3.0), "clusters": Range(8, 48), "shrinkage": Range(0.05, 3.0)}

    def check_arrays(self) -> None:
        width = self._pooling().check()
        self._familiarity().check(width)
        check_array(self.weights_, "weights_", self.means_.size, len(self.classes_))
        check_value(self.columns_ == [FRAMES], "columns_")

    def novelty(self, statistics: Statistics) -> Scores:
        """How far each row of statistics is from the training speech. New speakers get about 1."""
        return self._means(statistics)[:, 0]

    def unfamiliar(self, statistics: Statistics) -> NDArray[np.bool_]:
        """Which rows of statistics, joined or not, are too far from it or too brief to judge."""
        familiarity, frames = self._familiarity(), self.amounts(statistics)
        too_brief = (frames > 0) & (frames < familiarity.fewest_frames)
        return np.asarray(too_brief | (self.novelty(statistics) > familiarity.limit))

    def evidence_by_frame(self, X: Any) -> Evidence:
        """Like ``evidence``, with a part for each frame. A row without speech has no parts."""
        rows, pooling = self._rows(X), self._pooling()
        total = sum_rows(self.statistics(rows))
        divisor = self.amounts(total)[0] * max(1, self.novelty(total)[0])
        weights = self.weights_.reshape(*pooling.means.shape, -1)
        centre = np.einsum("kd,kdc->kc", pooling.means, weights)
        parts, counts = [np.empty((0, len(self.classes_)))], np.zeros(len(rows) + 1, np.intp)
        for row in np.flatnonzero(rows[FRAMES].notna()):
            (frames,) = _unpacked([rows[FRAMES].iloc[row]], len(self.whitening_))
            (whitened, shares), (_, (length,)) = (
                next(pooling.weigh([frames])),
                pooling.vectors([frames]),
            )
            part = np.einsum("tk,ktc->tc", shares, whitened @ weights - centre[:, None])
            parts.append(part * len(frames) / length / divisor)
            counts[row + 1] = len(frames)
        return Evidence(np.vstack(parts), np.cumsum(counts), np.zeros(len(self.classes_)))

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        for name in ("alpha", "codebooks", "clusters", "shrinkage", "block"):
            check_setting(self, name, getattr(self, name) > 0, "above 0")
        check_setting(self, "nuisance", self.nuisance >= 0, "0 or more")
        spoken = np.flatnonzero(rows[FRAMES].notna())
        if len(silent := np.setdiff1d(labels, labels[spoken])):
            raise DialectHubError(
                f"No row of {self.classes_[silent[0]]} has speech. Add some, or leave it out."
            )
        random = np.random.default_rng(self.seed)
        order = random.permutation(spoken)
        self._learn_space(rows, speakers, order, random)
        pooling, dialects = self._pooling(), len(self.classes_)

        def examples_of(block: Numbers) -> Parts:
            frames = _unpacked(rows[FRAMES].iloc[block], len(self.whitening_))
            return [(0, np.arange(len(block)), pooling.vectors(frames)[0])]

        (weights,) = fit_ridge(
            examples_of,
            (1, self.means_.size, dialects),
            labels,
            speakers,
            order,
            alpha=self.alpha,
            block=self.block,
            speaker_variance=_SPEAKER_VARIANCE,
        )
        # Ridge scores are small. This puts them on about the scale of log-probabilities.
        self.weights_ = weights * (2 * dialects)

    def _learn_space(
        self, rows: pd.DataFrame, speakers: Numbers, order: Numbers, random: np.random.Generator
    ) -> None:
        """Learn the clusters, the whitening and what is familiar, from a sample of the rows."""
        columns = [FRAMES, AUGMENTED_FRAMES] if self.nuisance else [FRAMES]
        usable = order[rows.reindex(columns=columns)[columns[-1]].notna().to_numpy()[order]]
        if len(usable) < 2:
            raise DialectHubError(
                f"Training needs rows with {AUGMENTED_FRAMES}. Embed the audio with augmentation, "
                "or set nuisance=0 for a model that is less robust to noise."
            )
        sample = np.sort(usable[:SAMPLE_ROWS])
        width = unpack(rows[FRAMES].iloc[sample[0]]).values.shape[1]
        copies = [_unpacked(rows[name].iloc[sample], width) for name in columns]
        if any(len({len(copy) for copy in row}) > 1 for row in zip(*copies, strict=True)):
            raise DialectHubError(f"{AUGMENTED_FRAMES} does not match {FRAMES}. Embed both again.")
        chosen = random.permutation(sum(map(len, copies[0])))[:_SAMPLE_FRAMES]
        frames = np.vstack(copies[0])[chosen]
        changes = np.vstack(copies[-1])[chosen] - frames
        nuisance = np.asarray(changes.T @ changes / len(changes), np.float32)
        books = Codebooks.learn(frames, nuisance, self.codebooks, self.clusters, self.seed)
        pooling = Pooling.learn(books, frames, self.nuisance * nuisance, self.shrinkage)
        (self.directions_, self.offsets_), self.whitening_, self.means_ = pooling
        self.familiarity_ = Familiarity.learn(copies, speakers[sample], self.whitening_)._asdict()

    def _pooling(self) -> Pooling:
        return Pooling(Codebooks(self.directions_, self.offsets_), self.whitening_, self.means_)

    def _familiarity(self) -> Familiarity:
        return Familiarity(**self.familiarity_)

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        sums = np.zeros((len(rows), 2 + len(self.classes_)), np.float32)
        spoken = np.flatnonzero(rows[FRAMES].notna())
        for start, stop in itertools.pairwise(
            [*range(0, len(spoken), _ROWS_SCORED_AT_ONCE), len(spoken)]
        ):
            block = spoken[start:stop]
            frames = _unpacked(rows[FRAMES].iloc[block], len(self.whitening_))
            scores = self._pooling().vectors(frames)[0] @ self.weights_
            means = np.column_stack(
                [np.ones(len(block)), self._familiarity().novelty(frames), scores]
            )
            sums[block] = means * [[len(row)] for row in frames]
        return sparse.csr_array(sums)

    def _means(self, statistics: Statistics) -> Scores:
        sums = statistics.toarray()
        return sums[:, 1:] / np.maximum(sums[:, :1], 1e-12)

    def _scores(self, statistics: Statistics) -> Scores:
        """Confidence falls as speech gets less familiar than that of new speakers."""
        means = self._means(statistics)
        return means[:, 1:] / np.maximum(means[:, :1], 1)

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        sums = self.statistics(rows).toarray().astype(float)
        return Evidence.of_rows(sums[:, 2:] / max(*sums[:, :2].sum(axis=0), 1))


def _unpacked(cells: Iterable[bytes], width: int) -> list[Floats]:
    rows = [unpack(cell).values for cell in cells]
    if any(frames.shape[1] != width for frames in rows):
        raise DialectHubError(
            "These frames come from different encoders. Embed all audio with the model's encoder."
        )
    return rows
