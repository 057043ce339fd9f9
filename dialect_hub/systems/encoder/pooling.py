"""From any number of frames to one vector: residuals pooled by cluster, as in VLAD."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.special import softmax

from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.ridge import Floats

_CLUSTERING_DIMENSIONS = 32
_TEMPERATURE = 0.75  # of the soft assignment, in squared units of the clustering space
_RELEVANCE = 1  # added to each cluster's count of frames
_ROWS_AT_ONCE = 16  # one row's frames are too few for a fast matrix product


class Codebooks(NamedTuple):
    """Several clusterings of the frames, whose clusters stand for kinds of sound.

    A frame's share of each cluster is ``softmax(frame @ directions + offsets)`` within each
    codebook, and ``offsets`` has the shape (codebooks, clusters).
    """

    directions: Floats
    offsets: Floats

    @classmethod
    def learn(cls, frames: Floats, nuisance: Floats, count: int, clusters: int, seed: int) -> Self:
        """K-means along the directions in which frames vary most and nuisance least."""
        mean, covariance = frames.mean(axis=0), np.cov(frames.T, dtype=np.float32)
        values, vectors = linalg.eigh(covariance, nuisance + np.diag(_variances(frames)))
        values = values[-_CLUSTERING_DIMENSIONS:].clip(1e-3)
        halfway_whitening = (values * values.mean()) ** -0.25
        components = vectors[:, -_CLUSTERING_DIMENSIONS:] * halfway_whitening
        from sklearn.cluster import KMeans  # slow to import, and only training needs it

        points, clusters = (frames - mean) @ components, min(clusters, len(frames))
        centres = np.vstack(
            [
                KMeans(clusters, max_iter=30, random_state=seed + n).fit(points).cluster_centers_
                for n in range(count)
            ]
        )
        directions = components @ centres.T / _TEMPERATURE
        offsets = -np.square(centres).sum(axis=1) / (2 * _TEMPERATURE) - mean @ directions
        return cls(directions, offsets.reshape(count, clusters))

    def shares(self, frames: Floats) -> Floats:
        """Each frame's share of each cluster, of shape (frames, all clusters)."""
        # With the frames on the last axis, the softmax runs over long rows.
        logits = (self.directions.T @ frames.T).reshape(*self.offsets.shape, -1)
        return softmax(logits + self.offsets[:, :, None], axis=1).reshape(-1, len(frames)).T


class Pooling(NamedTuple):
    """``means`` are the clusters' whitened means. A whitened residual has a length of about 1."""

    codebooks: Codebooks
    whitening: Floats
    means: Floats

    @classmethod
    def learn(
        cls, codebooks: Codebooks, frames: Floats, nuisance: Floats, shrinkage: float
    ) -> Self:
        """Whiten the sum of the covariance within clusters, the nuisance and the shrinkage."""
        shares = codebooks.shares(frames)
        means = shares.T @ frames / (shares.sum(axis=0)[:, None] + 1e-12)
        within = np.cov((frames - shares @ means / len(codebooks.offsets)).T, dtype=np.float32)
        whitening = whitening_of(within + nuisance + np.diag(shrinkage * _variances(frames)))
        whitening /= np.sqrt(np.sum(within @ whitening * whitening) + 1e-6)
        return cls(codebooks, whitening, means @ whitening)

    def check(self) -> int:
        """The width of a frame, if the arrays fit one another. Otherwise, raise ValueError."""
        clusters, width = check_array(self.means, "means_", None, None)
        check_array(self.whitening, "whitening_", width, width)
        check_array(self.codebooks.directions, "directions_", width, clusters)
        check_array(self.codebooks.offsets, "offsets_", None, None)
        check_value(self.codebooks.offsets.size == clusters and self.means.size, "offsets_")
        return width

    def weigh(self, rows: Sequence[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Each row's whitened frames, and how much each counts in each cluster's pooled residual.

        A cluster's sum is divided by the root of its count, which evens out the clusters' noise.
        A frame that lies far from its clusters counts less, as under a heavy-tailed distribution.
        """
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            frames = np.vstack(some := rows[start : start + _ROWS_AT_ONCE])
            whitened, shares = frames @ self.whitening, self.codebooks.shares(frames)
            residuals = shares @ (self.means / len(self.codebooks.offsets)) - whitened
            shares /= np.vecdot(residuals, residuals).clip(0.25)[:, None]
            ends = np.cumsum([len(row) for row in some[:-1]], dtype=np.intp)
            for own, weights in zip(np.split(whitened, ends), np.split(shares, ends), strict=True):
                yield own, weights / np.sqrt(weights.sum(axis=0) + _RELEVANCE)

    def vectors(self, rows: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Each row's pooled residuals side by side at unit length, and the length before."""
        vectors = np.empty((len(rows), self.means.size), np.float32)
        for vector, (whitened, weights) in zip(vectors, self.weigh(rows), strict=True):
            vector[:] = (weights.T @ whitened - weights.sum(axis=0)[:, None] * self.means).ravel()
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + np.float32(1e-12)
        vectors /= lengths[:, None]
        return vectors, lengths


def whitening_of(covariance: Floats) -> Floats:
    """A matrix by which rows with this covariance get the identity for theirs."""
    inverse, _ = linalg.lapack.dtrtri(linalg.cholesky(covariance.astype(float)))
    return np.ascontiguousarray(inverse, np.float32)


def _variances(frames: Floats) -> Floats:
    return frames.var(axis=0) + np.float32(1e-8)
