"""A mixture in place of the phone recognizer, as the input to PRLM."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems.base import Scores, Statistics
from dialect_hub.systems.checks import check_value
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.gmm.acoustic import USUAL_COMPONENTS, AcousticSystem
from dialect_hub.systems.gmm.mixture import Mixture, powers
from dialect_hub.systems.prlm import PRLMSystem
from dialect_hub.systems.ranges import Space


@dataclass(kw_only=True, eq=False, repr=False)
class GMMTokenSystem(AcousticSystem):
    """Each frame becomes the number of its best component, and repeats count once.

    ``order`` and ``smoothing`` are those of ``PRLMSystem``; the rest, those of ``GMMSystem``.
    """

    name = "gmm-prlm"
    score_growth = 1.0

    components: int = 128
    order: int = 2
    smoothing: str = "kneser-ney"

    def tokenize(self, rows: pd.DataFrame) -> list[str]:
        """Each row as space-separated component numbers."""
        coefficients, lines = Mixture(*self.mixture_).coefficients(), []
        for frames in self._frames(rows):
            best = (powers(frames) @ coefficients).argmax(axis=1)
            lines.append(" ".join(map(str, best[np.diff(best, prepend=-1) != 0].tolist())))
        return lines

    def search_space(self) -> Space:
        return {"components": USUAL_COMPONENTS, "order": [1, 2, 3]}

    def check_arrays(self) -> None:
        self._check_mixture(self.mixture_)
        check_value(self.models_.name == "prlm", "models_")
        check_value(len(self.models_.classes_) == len(self.classes_), "models_")

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        self.mixture_ = list(self._train_mixture(rows[["cepstra"]]))
        models = PRLMSystem(order=self.order, smoothing=self.smoothing)
        self.models_ = models.fit(self.tokenize(rows), labels)

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        return self.models_.statistics(self.tokenize(rows))

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        return Evidence.of_rows(self._scores(self._statistics(rows)))

    def _scores(self, statistics: Statistics) -> Scores:
        return self.models_.scores(statistics)
