"""The method of "Accentuation of Slovenian Words using Morphological Tags"."""

from typing import Any, Self

import numpy as np
from sklearn.dummy import DummyClassifier

from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.stress.lexicons import Lexicon
from dialect_hub.stress.paper.attributes import ATTRIBUTE_SETS, Attributes
from dialect_hub.stress.paper.learners import LEARNERS
from dialect_hub.stress.words import Ints

__all__ = ["ATTRIBUTE_SETS", "LEARNERS", "PaperMethod"]


class PaperMethod:
    """A model for each vowel, which decides each syllable alone: unstressed, or which stress."""

    def __init__(self, learner: str, attributes: str = "morphology", seed: int = 0) -> None:
        self.learner, self.attributes, self.seed = learner.lower(), attributes.lower(), seed
        if self.learner not in LEARNERS:
            names = quoted(["default", *LEARNERS], 20)
            raise DialectHubError(f"There is no method '{learner}'. Choose one of {names}.")
        if self.attributes not in ATTRIBUTE_SETS:
            raise DialectHubError(
                f"There is no attribute set '{attributes}'. Choose one of {quoted(ATTRIBUTE_SETS)}."
            )

    def fit(self, lexicon: Lexicon) -> Self:
        """Learn the affix classes and the models."""
        self.describe_ = Attributes(self.attributes, lexicon)
        X, y = self.describe_(lexicon), lexicon.words.kinds(lexicon.patterns)
        self.sizes_ = X.max(axis=0) + 2  # the last value stands for any that training lacks
        self.models_: dict[int, Any] = {}
        for vowel in np.unique(lexicon.words.vowels):
            rows = lexicon.words.vowels == vowel
            # Boosting refuses rows in which no tree can find anything.
            varied = np.ptp(y[rows]) > 0 and np.ptp(X[rows], axis=0).any()
            model = LEARNERS[self.learner](self.sizes_, self.seed) if varied else DummyClassifier()
            self.models_[vowel] = model.fit(X[rows], y[rows])
        return self

    def predict(self, lexicon: Lexicon) -> Ints:
        """Each row's stress pattern. A vowel that training lacked stays unstressed."""
        X = np.minimum(self.describe_(lexicon), self.sizes_ - 1)
        kinds = np.zeros(len(X), np.int64)
        for vowel, model in self.models_.items():
            if (rows := lexicon.words.vowels == vowel).any():
                kinds[rows] = model.predict(X[rows])
        return lexicon.words.patterns(kinds)
