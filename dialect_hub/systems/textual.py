"""What the systems that read transcriptions share."""

from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.errors import DialectHubError
from dialect_hub.systems.base import System, check_setting
from dialect_hub.systems.evidence import Evidence
from dialect_hub.systems.joining import join_matrix
from dialect_hub.systems.tokens import BOUNDARY_SYMBOL, Tokens, split_parts, tokenize

_ENOUGH_TO_JUDGE = 50


class TextualSystem(System):
    """Reads ``phones`` by token, or else ``text`` by character.

    Attributes
    ----------
    unit_ : str
        ``phones``, ``characters`` or ``words``.
    symbols_ : ndarray of str
        The units seen in training.
    """

    unit: str
    column: str | None

    def reads(self, rows: pd.DataFrame) -> list[str]:
        if self.column:
            return [self.column]
        found = [name for name in ("phones", "text") if name in rows and rows[name].notna().any()]
        return found[:1] or ["phones"]

    def _confidences(self, rows: pd.DataFrame) -> "pd.Series[Any] | None":
        """The recognizer's confidences, for a system that uses them."""
        return None

    def _learn_tokens(self, rows: pd.DataFrame) -> Tokens:
        valid = self.unit in ("auto", *BOUNDARY_SYMBOL)
        check_setting(self, "unit", valid, "auto, phones, characters or words")
        usual = "characters" if self.columns_ == ["text"] else "phones"
        self.unit_ = usual if self.unit == "auto" else self.unit
        tokens = tokenize(rows[self.columns_[0]], self.unit_, None, self._confidences(rows))
        self.symbols_ = tokens.symbols
        return tokens

    def _token_evidence(self, tokens: Tokens) -> Evidence:
        """What each token adds to the scores of all the rows together."""
        raise NotImplementedError

    def _evidence(self, rows: pd.DataFrame) -> Evidence:
        tokens = self._tokens(rows, traced=True)
        assert tokens.parts is not None
        offsets = split_parts(rows[self.columns_[0]]).offsets.to_numpy().astype(np.intp)
        found = self._token_evidence(tokens)
        parts = join_matrix(tokens.parts, offsets[-1]) @ found.parts
        return found._replace(parts=parts, offsets=offsets)

    def _tokens(self, rows: pd.DataFrame, traced: bool = False) -> Tokens:
        lines = rows[self.columns_[0]]
        tokens = tokenize(lines, self.unit_, self.symbols_, self._confidences(rows), traced)
        unknown, known = (tokens.ids < 0).sum(), (tokens.ids > 0).sum()
        if self.unit_ != "words" and unknown > max(known, _ENOUGH_TO_JUDGE):
            raise DialectHubError(
                f"{unknown / (unknown + known):.0%} of these {self.unit_} are unknown to the "
                "model. Use the recognizer or the spelling that it was trained on."
            )
        return tokens
