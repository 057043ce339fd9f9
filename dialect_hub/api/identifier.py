"""A trained model at work."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dialect_hub.errors import AudioError, DialectHubError
from dialect_hub.hub.models import Model, load_model, save_model
from dialect_hub.recognizers.recognizer import Recognizer, choose_device
from dialect_hub.recognizers.recordings import transcribe_recordings
from dialect_hub.systems.base import System, has_evidence
from dialect_hub.systems.joining import join_matrix

log = logging.getLogger(__name__)

Audio = str | Path | bytes
_FEWEST_PHONES = 3  # recognizers find a stray phone or two in a cough or a click


@dataclass(frozen=True)
class Identification:
    """The answer for one recording. Without a ``dialect``, ``reason`` says why.

    ``probabilities`` is sorted, most likely first.
    """

    dialect: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    reason: str | None = None
    duration_s: float | None = None


class DialectIdentifier:
    """Tells the dialect of a recording or a transcription.

    ``recognizer`` says where the model's recognizer is, if it has moved or the model names none.
    """

    def __init__(
        self, model: Model, *, recognizer: str | Path | None = None, device: str = "auto"
    ) -> None:
        self.model = model
        self._recognizer_name = recognizer
        self._device = device

    @classmethod
    def from_pretrained(
        cls,
        name: str | Path,
        *,
        revision: str | None = None,
        recognizer: str | Path | None = None,
        device: str = "auto",
    ) -> Self:
        """Load a model from a folder or a Hub id. Its recognizer loads when audio first needs it."""
        return cls(load_model(name, revision), recognizer=recognizer, device=device)

    def save_pretrained(self, folder: str | Path, evaluation: dict[str, Any] | None = None) -> None:
        """Write the model, its config and its card, which shows a result of ``evaluate`` if given."""
        save_model(self.model, Path(folder), evaluation)

    @property
    def system(self) -> System:
        """The fitted scikit-learn estimator."""
        return self.model.system

    @property
    def dialects(self) -> list[str]:
        """The answers that the model can give."""
        return [str(dialect) for dialect in self.system.classes_]

    @cached_property
    def recognizer(self) -> Recognizer:
        """The recognizer that the model was trained on, at the same precision where possible."""
        trained = self.model.provenance
        if "text" in self.system.columns_:
            raise DialectHubError("This model was trained on text, so it takes text, not audio.")
        if trained is None:
            if self._recognizer_name is None:
                raise DialectHubError(
                    "This model was trained on ready phones. Say with --recognizer what made them."
                )
            return Recognizer(self._recognizer_name, device=self._device)
        precision = trained.precision
        device = choose_device(
            "cpu" if (precision, self._device) == ("int8", "auto") else self._device
        )
        if precision != "float32" and (precision == "int8") != (device == "cpu"):
            precision = "auto"
        recognizer = Recognizer(
            self._recognizer_name or trained.recognizer,
            revision=None if self._recognizer_name else trained.recognizer_revision,
            precision=precision,
            device=device,
        )
        if recognizer.checkpoint.digest != trained.recognizer_digest:
            raise DialectHubError(
                f"The model was trained on {trained}, not on {recognizer.provenance}. "
                "Point --recognizer at a copy of the first, or transcribe and train again."
            )
        if recognizer.precision != trained.precision:
            log.info("Trained in %s; running in %s here.", trained.precision, recognizer.precision)
        return recognizer

    def identify(self, audio: Audio) -> Identification:
        """Identify a file, or a file's bytes. Raises ``AudioError`` if it cannot be read."""
        (answer,) = self.identify_each([audio])
        if isinstance(answer, AudioError):
            name = "the audio" if isinstance(audio, bytes) else audio
            raise AudioError(f"Cannot read {name}: {answer}.") from answer
        return answer

    def identify_each(self, files: Iterable[Audio]) -> Iterator[Identification | AudioError]:
        """Identify many files, in order and faster than one by one. A bad file yields its error."""
        sources = (file if isinstance(file, bytes) else os.fspath(file) for file in files)
        for rows in transcribe_recordings(sources, self.recognizer):
            if isinstance(rows, AudioError):
                yield rows
                continue
            duration_s = float(rows["duration_s"].sum())
            if len(" ".join(rows["phones"]).replace("|", "").split()) < _FEWEST_PHONES:
                yield Identification(None, reason="no speech", duration_s=duration_s)
            else:
                yield self._decide(rows, duration_s)

    def identify_transcription(self, utterances: str | Sequence[str]) -> Identification:
        """Identify one speaker from phones or text, written as in the training data."""
        lines = utterances.splitlines() if isinstance(utterances, str) else list(utterances)
        return self._decide(pd.DataFrame({self.system.columns_[0]: lines or [""]}, dtype="str"))

    def _decide(self, rows: pd.DataFrame, duration_s: float | None = None) -> Identification:
        statistics = join_matrix(np.zeros(len(rows), np.intp)) @ self.system.statistics(rows)
        if not has_evidence(statistics)[0]:
            return Identification(None, reason="no speech", duration_s=duration_s)
        probabilities = self.system.probabilities(statistics)[0]
        dialects = self.dialects
        ranked = {
            dialects[i]: float(probabilities[i]) for i in np.argsort(-probabilities, kind="stable")
        }
        return Identification(next(iter(ranked)), ranked, duration_s=duration_s)
