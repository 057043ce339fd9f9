"""The GMM system (Sandberg 2012, sections 3.2 and 5), with and without a background model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import DialectHubError
from dialect_hub.systems.base import Scores, Statistics, check_setting
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.gmm.acoustic import USUAL_COMPONENTS, AcousticSystem
from dialect_hub.systems.gmm.frames import Frames
from dialect_hub.systems.gmm.mixture import Floats, Mixture, adapt_means, expect, powers
from dialect_hub.systems.inputs import as_rows
from dialect_hub.systems.ranges import Range, Space

_MAX_FRAMES_COUNTED = 6000  # after a minute of speech, more of one voice makes no answer surer


@dataclass(kw_only=True, eq=False, repr=False)
class GMMSystem(AcousticSystem):
    """A diagonal Gaussian mixture for each dialect.

    Parameters
    ----------
    components
        The size of a mixture, up to 2,048.
    universal
        Train one background model on all dialects and adapt its means to each. Otherwise each
        dialect's mixture is grown on its own frames.
    features
        ``sdc``: the first cepstra and their shifted deltas. ``mfcc``: the 13 cepstra.
        ``deltas``: those with deltas and double deltas.
    sdc
        N, d, P and k of the shifted delta cepstra.
    relevance
        The relevance factor of MAP adaptation.
    top
        How many of the background model's components score a frame.
    iterations
        EM passes after each round of splitting.
    device
        Where EM runs: ``cpu`` or ``cuda``.
    seed
        For the sample of frames that mixtures grow on.
    """

    name = "gmm"

    universal: bool = True
    relevance: float = 16.0
    top: int = 5

    def add_dialect(self, X: Any, dialect: str) -> Self:
        """Adapt the background model to one more dialect. The others' scores do not change."""
        if not self.universal or dialect in self.classes_:
            raise DialectHubError(f"Adding '{dialect}' needs a background model and a new name.")
        self.adapted_: list[Floats] = [*self.adapted_, self._adapt(self._check_columns(as_rows(X)))]
        self.classes_ = np.append(self.classes_, dialect)
        return self

    def search_space(self) -> Space:
        return {
            "components": USUAL_COMPONENTS,
            "features": ["sdc", "deltas"],
            "relevance": Range(2.0, 64.0),
        }

    def check_arrays(self) -> None:
        counts, dialects = (len(self.mixtures_), len(self.adapted_)), len(self.classes_)
        check_value(counts == ((1, dialects) if self.universal else (dialects, 0)), "mixtures_")
        check_value(self.top >= 1, "top")
        shape, *_ = map(self._check_mixture, self.mixtures_)
        for means in self.adapted_:
            check_array(means, "adapted_", *shape)

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        check_setting(self, "top", self.top >= 1, "at least 1")
        check_setting(self, "relevance", self.relevance > 0, "above 0")
        own = [rows[["cepstra"]][labels == label] for label in range(len(self.classes_))]
        parts = [rows[["cepstra"]]] if self.universal else own
        self.mixtures_ = [list(self._train_mixture(part)) for part in parts]
        self.adapted_ = [self._adapt(part) for part in own] if self.universal else []

    def _adapt(self, rows: pd.DataFrame) -> Floats:
        background = Mixture(*self.mixtures_[0])
        moments = expect(background, self._frames(rows), self.device)
        return adapt_means(background, moments, self.relevance)

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        """The number of frames, and their log-likelihood under each dialect."""
        mixtures = [Mixture(*parts) for parts in self.mixtures_]
        shared = mixtures[0].coefficients()
        mixtures = [mixtures[0]._replace(means=means) for means in self.adapted_] or mixtures
        own = np.stack([mixture.coefficients() for mixture in mixtures])
        # Adaptation leaves the variances alone, so only the constant and linear terms change.
        changes = np.ascontiguousarray((own - shared)[:, : len(shared) // 2 + 1].transpose(2, 0, 1))
        totals = np.zeros((len(rows), 1 + len(own)))
        for total, frames in zip(totals, self._frames(rows), strict=True):
            if len(frames):
                terms = powers(frames)
                densities = (
                    self._top_densities(terms, shared, changes) if self.universal else terms @ own
                )
                total[0] = len(frames)
                total[1:] = logsumexp(densities, axis=2).sum(axis=1, dtype=float)
        return sparse.csr_array(totals)

    def _top_densities(self, terms: Frames, shared: Frames, changes: Frames) -> Frames:
        """Of shape (dialects, frames, top): the components that the background ranks first."""
        background = terms @ shared
        top = min(self.top, self.components)
        best = np.argpartition(background, -top, axis=1)[:, -top:]
        change = np.einsum("ftcd,fd->cft", changes[best], terms[:, : changes.shape[2]])
        return np.take_along_axis(background, best, axis=1) + change

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        totals = self._statistics(rows).toarray()
        return Evidence.of_rows(totals[:, 1:] * _scale(totals[:, 0].sum()))

    def _scores(self, statistics: Statistics) -> Scores:
        totals = statistics.toarray()
        return totals[:, 1:] * _scale(totals[:, :1])


def _scale(frames: Any) -> Any:
    """Frames are far from independent: their plain sum would make every answer certain."""
    return np.sqrt(np.minimum(frames, _MAX_FRAMES_COUNTED)) / np.maximum(frames, 1)
