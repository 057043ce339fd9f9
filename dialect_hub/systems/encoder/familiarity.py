"""How far a row's speech is from the training speech."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize

from dialect_hub.corpora.speakers import Numbers, group_numbers
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.encoder.pooling import whitening_of
from dialect_hub.systems.ridge import Floats

_FOLDS, _REFUSED_SHARE = 4, 0.02
_SHRINKAGE = 0.1  # towards the covariance of single frames
_ENOUGH_FRAMES, _SHORT_SHARE = 12, 0.005
_EXCERPT_FRAMES = (6, 12, 25)


class Familiarity(NamedTuple):
    """The squared Mahalanobis distance of a row's mean frame, over what a new speaker would get.

    A new speaker's row of ``n`` frames is expected at ``expected @ [1, 1 / n]``, so novelty is
    about 1 at any length. ``limit`` is the novelty that 2% of held-out rows exceed.

    Under a second, the distance cannot tell speech from a sneeze or a bark. ``fewest_frames`` is
    that second, or less where the training rows are shorter, as single words are.
    """

    centre: Floats
    projection: Floats
    expected: Floats
    limit: float
    fewest_frames: float

    @classmethod
    def learn(
        cls, copies: Sequence[Sequence[Floats]], speakers: Numbers, whitening: Floats
    ) -> Self:
        """Learn from each copy of some rows, which are in the corpus's order."""
        rows = list(itertools.chain(*copies))
        means = _mean_frames(rows) @ whitening
        excerpts = [row[: _EXCERPT_FRAMES[n % len(_EXCERPT_FRAMES)]] for n, row in enumerate(rows)]
        tested = np.stack([means, _mean_frames(excerpts) @ whitening])
        distances = np.empty(tested.shape[:2])
        for train, test in _held_out(speakers):
            centre, projection = _gaussian(means[np.tile(train, len(copies))])
            at = np.tile(test, len(copies))
            distances[:, at] = np.square((tested[:, at] - centre) @ projection).sum(axis=2)
        terms = _length_terms([*rows, *excerpts])
        expected = optimize.nnls(terms, distances.ravel())[0] + 1e-12
        limit = np.quantile(distances[0] / (terms[: len(rows)] @ expected), 1 - _REFUSED_SHARE)
        centre, projection = _gaussian(means)
        fewest = min(_ENOUGH_FRAMES, float(np.quantile([len(row) for row in rows], _SHORT_SHARE)))
        return cls(centre @ projection, whitening @ projection, expected, float(limit), fewest)

    def check(self, width: int) -> None:
        """Raise ValueError unless the arrays fit frames of this width."""
        check_array(self.centre, "centre", width)
        check_array(self.projection, "projection", width, width)
        check_array(self.expected, "expected", 2)
        check_array(np.array([self.limit, self.fewest_frames]), "limit", 2)
        check_value((self.expected > 0).all(), "expected")

    def novelty(self, rows: Sequence[Floats]) -> Floats:
        """One number for each row of frames."""
        distances = np.square(_mean_frames(rows) @ self.projection - self.centre).sum(axis=1)
        return distances / (_length_terms(rows) @ self.expected)


def _held_out(speakers: Numbers) -> list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Masks of rows to train and to test on, which differ in who speaks and in what is said.

    Where everyone reads one text, a speaker's early rows hold other words than anyone's late rows.
    Only in a corpus too small for that does a test row meet its own speaker or its own words.
    """
    by_speaker = pd.Series(speakers).groupby(speakers)
    late = (2 * by_speaker.cumcount() >= by_speaker.transform("size")).to_numpy()
    fold, splits = group_numbers(speakers) % _FOLDS, []
    for number, half in sorted(set(zip(fold, late, strict=True))):
        test, others = (fold == number) & (late == half), fold != number
        choices = (others & (late != half), others)
        splits.append((next((rows for rows in choices if rows.sum() >= test.sum()), ~test), test))
    return splits


def _gaussian(points: Floats) -> tuple[Floats, Floats]:
    """The points' mean, and a matrix that whitens them."""
    centre, width = points.mean(axis=0), points.shape[1]
    covariance = (points - centre).T @ (points - centre) / len(points)
    return centre, whitening_of(covariance + np.eye(width) * _SHRINKAGE / width)


def _mean_frames(rows: Sequence[Floats]) -> Floats:
    return np.stack([frames.mean(axis=0) for frames in rows])


def _length_terms(rows: Sequence[Floats]) -> Floats:
    return np.array([[1, 1 / len(frames)] for frames in rows], np.float32)
