"""The settings that tuning tries, and three ways to go through them."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dialect_hub.errors import DialectHubError, some
from dialect_hub.systems import System

SEARCHES = ("bayes", "random", "grid")
MOST_TRIALS = 10_000
_GRID_STEPS, _WIDE = 4, 20


class Range(NamedTuple):
    """Numbers between two bounds: whole if both are, and on a log scale from a ratio of 20."""

    low: float
    high: float

    @property
    def whole(self) -> bool:
        """Whether only whole numbers are drawn."""
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def logarithmic(self) -> bool:
        """Whether each factor of ten is equally likely."""
        return 0 < _WIDE * self.low <= self.high

    def steps(self) -> list[float]:
        """A few evenly spaced values, for a grid."""
        values = (np.geomspace if self.logarithmic else np.linspace)(*self, _GRID_STEPS)
        return list(dict.fromkeys(map(self.rounded, values)))

    def rounded(self, value: float) -> float:
        """A value that is short enough to type again."""
        return round(value) if self.whole else float(f"{value:.3g}")


Space = Mapping[str, Range | Sequence[Any]]

_COMPONENTS = [16, 32, 64, 128, 256]
_NGRAMS: Space = {
    "ngrams": [(3,), (3, 4), (1, 2, 3), (2, 3, 4), (1, 2, 3, 4, 5)],
    "join": [1, 4, 8, 16],
    "tfidf": [True, False],
}
_BY_SYSTEM: dict[str, Space] = {
    "prlm": {
        "order": Range(2, 6),
        "smoothing": ["backoff", "kneser-ney"],
        "discount": Range(0.3, 0.95),
    },
    "phone-states": {
        "alpha": Range(0.01, 10.0),
        "relevance": Range(0.5, 32.0),
        "shrinkage": Range(0.03, 3.0),
    },
    "gmm": {
        "components": _COMPONENTS,
        "features": ["sdc", "deltas"],
        "relevance": Range(2.0, 64.0),
    },
    "gmm-prlm": {"components": _COMPONENTS, "order": [1, 2, 3]},
    "fusion": {"backend": ["logistic", "gaussian"], "folds": [3, 5]},
}
_BY_CLASSIFIER: dict[str, Space] = {
    "logistic": {"C": Range(0.3, 300.0)},
    "svm": {"C": Range(0.03, 30.0)},
    "rbf-svm": {"C": Range(0.3, 300.0), "options.gamma": Range(0.1, 3.0)},
    "naive-bayes": {"options.alpha": Range(0.003, 3.0)},
    "forest": {"options.min_samples_leaf": Range(1, 8)},
    "xgboost": {"options.max_depth": Range(2, 6), "options.learning_rate": Range(0.05, 0.5)},
}


def default_space(system: System) -> Space:
    """The settings that matter most to a system, over the values that are usual for them."""
    if system.name == "ngram":
        return {**_NGRAMS, **_BY_CLASSIFIER.get(system.classifier, {})}
    return _BY_SYSTEM[system.name]


class Search:
    """Proposes settings, none of them twice, and learns from their scores where it is Bayesian."""

    def __init__(self, space: Space, kind: str, trials: int, seed: int) -> None:
        if kind not in SEARCHES:
            raise DialectHubError(f"--search takes {some(SEARCHES)}, not '{kind}'.")
        space = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in space.items()}
        for name, values in space.items():
            if isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise DialectHubError(f"Give {name} a list of values to try, or a Range.")
            if isinstance(values, Range) and not values.low < values.high < math.inf:
                raise DialectHubError(f"The range of {name} must go from low to high.")
        steps = [one.steps() if isinstance(one, Range) else one for one in space.values()]
        size = math.prod(map(len, steps))
        finite = not any(isinstance(values, Range) for values in space.values())
        whole_grid = kind == "grid" or (finite and size <= trials)
        self.size = size if whole_grid else trials
        if not 1 <= self.size <= MOST_TRIALS:
            raise DialectHubError(f"Tuning takes 1 to {MOST_TRIALS:,} trials, not {self.size:,}.")
        self._space, self._asked = space, dict[str, Any]()
        self._scores: dict[str, float | None] = {}
        self.proposals: Iterator[dict[str, Any]]
        if whole_grid:
            grid = itertools.product(*steps)
            self.proposals = (dict(zip(space, values, strict=True)) for values in grid)
        else:
            self.proposals = itertools.islice(self._draw(kind, seed), trials)

    def tell(self, settings: Mapping[str, Any], score: float | None) -> None:
        """Report a proposal's score; None if it failed."""
        self._scores[repr(settings)] = score
        if trial := self._asked.get(repr(settings)):
            self._study.tell(trial, score or 0)

    def _draw(self, kind: str, seed: int) -> Iterator[dict[str, Any]]:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        samplers = optuna.samplers
        sampler = samplers.TPESampler if kind == "bayes" else samplers.RandomSampler
        self._study = optuna.create_study(direction="maximize", sampler=sampler(seed=seed))
        for _ in range(20 * self.size):
            trial = self._study.ask()
            settings = {name: _suggest(trial, name, one) for name, one in self._space.items()}
            if (key := repr(settings)) not in self._asked:
                self._asked[key] = trial
                yield settings
            elif key in self._scores:
                self._study.tell(trial, self._scores[key] or 0)


def _suggest(trial: Any, name: str, values: Range | Sequence[Any]) -> Any:
    if not isinstance(values, Range):  # Optuna takes only scalars as choices
        return values[trial.suggest_categorical(name, list(range(len(values))))]
    draw = trial.suggest_int if values.whole else trial.suggest_float
    return values.rounded(draw(name, *values, log=values.logarithmic))
