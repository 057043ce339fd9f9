"""A trained model at work."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from dialect_hub.api.answers import Identification, Verification, decide
from dialect_hub.api.inputs import phones_column
from dialect_hub.corpora.schema import label_key
from dialect_hub.errors import AudioError, DialectHubError, some
from dialect_hub.hub.models import Model, load_model, save_model
from dialect_hub.recognizers.checkpoint import require_safe
from dialect_hub.recognizers.recognizer import Recognizer, choose_device
from dialect_hub.recognizers.recordings import analyse_recordings
from dialect_hub.systems.base import System

if TYPE_CHECKING:
    from dialect_hub.hub.uploads import Upload

log = logging.getLogger(__name__)

Audio = str | Path | bytes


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
        self._recognizers: dict[int, Recognizer] = {}

    @classmethod
    def from_pretrained(
        cls,
        name: str | Path,
        *,
        revision: str | None = None,
        recognizer: str | Path | None = None,
        device: str = "auto",
    ) -> Self:
        """Load a model from a folder or a Hub id. Its recognizer loads on first use."""
        return cls(load_model(name, revision), recognizer=recognizer, device=device)

    def save_pretrained(self, folder: str | Path, evaluation: dict[str, Any] | None = None) -> None:
        """Write the model, its config and its card, with the result of ``evaluate`` if given."""
        save_model(self.model, Path(folder), evaluation)

    def push_to_hub(self, repo_id: str, **options: Any) -> "Upload":
        """Publish the model. The options are those of ``push``."""
        from dialect_hub.api.publishing import push

        return push(self, repo_id, **options)

    @property
    def system(self) -> System:
        """The fitted scikit-learn estimator."""
        return self.model.system

    @property
    def dialects(self) -> list[str]:
        """The answers that the model can give."""
        return [str(dialect) for dialect in self.system.classes_]

    def recognizer(self, position: int = 0) -> Recognizer:
        """A recognizer that the model was trained on, at the same precision where possible."""
        if position not in self._recognizers:
            self._recognizers[position] = self._load_recognizer(position)
        return self._recognizers[position]

    def identify(
        self, audio: Audio, *, unsure_below: float = 0.0, explain: bool = False
    ) -> Identification:
        """Identify a file, or a file's bytes. Raises ``AudioError`` if it cannot be read.

        If the best probability is under ``unsure_below``, there is no dialect and the reason is
        ``unsure``. With ``explain``, the answer says which stretches support it.
        """
        return decide(self.system, self.analyse(audio), unsure_below, explain)

    def identify_each(
        self, files: Iterable[Audio], *, unsure_below: float = 0.0, explain: bool = False
    ) -> Iterator[Identification | AudioError]:
        """Identify many files, in order and faster than one by one. A bad file yields its error."""
        for rows in self._analyse_each(files):
            if isinstance(rows, AudioError):
                yield rows
            else:
                yield decide(self.system, rows, unsure_below, explain)

    def analyse(self, audio: Audio) -> pd.DataFrame:
        """A recording's pieces, with what the model reads of each, for ``identify_speaker``."""
        (rows,) = self._analyse_each([audio])
        if isinstance(rows, AudioError):
            name = "the audio" if isinstance(audio, bytes) else audio
            raise AudioError(f"Cannot read {name}: {rows}.") from rows
        return rows

    def identify_speaker(
        self,
        clips: Sequence[Audio | pd.DataFrame],
        *,
        unsure_below: float = 0.0,
        explain: bool = False,
    ) -> Identification:
        """One answer from several clips or their analyses. Times run on from clip to clip."""
        if not clips or isinstance(clips, str | bytes):
            raise DialectHubError("Give a list of one or more clips.")
        parts = [clip if isinstance(clip, pd.DataFrame) else self.analyse(clip) for clip in clips]
        return decide(self.system, pd.concat(parts, ignore_index=True), unsure_below, explain)

    def identify_transcription(
        self, utterances: str | Sequence[str], *, unsure_below: float = 0.0, explain: bool = False
    ) -> Identification:
        """Identify one speaker from phones or text, written as in the training data."""
        if self.system.columns_ not in (["phones"], ["text"]):
            raise DialectHubError(
                f"This model reads {some(self.system.columns_)}, so it takes audio. "
                "For transcriptions, train on data made with `transcribe --no-states`."
            )
        lines = utterances.splitlines() if isinstance(utterances, str) else list(utterances)
        return decide(
            self.system,
            pd.DataFrame({self.system.columns_[0]: lines or [""]}, dtype="str"),
            unsure_below,
            explain,
        )

    def verify(self, audio: Audio, claim: str) -> Verification:
        """Score the claim that a recording is in a dialect."""
        dialect = self.dialect_named(claim)
        return self.identify(audio).verify(dialect)

    def dialect_named(self, name: str) -> str:
        """The model's spelling of a dialect."""
        for dialect in self.dialects:
            if label_key(dialect) == label_key(name):
                return dialect
        raise DialectHubError(f"The model knows {some(self.dialects, 30)}, not '{name}'.")

    def _analyse_each(self, files: Iterable[Audio]) -> Iterator[pd.DataFrame | AudioError]:
        columns = self.system.columns_
        if "text" in columns:
            raise DialectHubError("This model was trained on text, so it takes text, not audio.")
        count = 0 if columns == ["cepstra"] else max(1, len(self.model.provenances))
        recognizers = {
            phones_column(position): self.recognizer(position) for position in range(count)
        }
        sources = [file if isinstance(file, bytes) else os.fspath(file) for file in files]
        return analyse_recordings(sources, recognizers, "cepstra" in columns)

    def _load_recognizer(self, position: int) -> Recognizer:
        given = None if position else self._recognizer_name
        if not self.model.provenances:
            if given is None:
                raise DialectHubError(
                    "This model was trained on ready phones. Say with --recognizer what made them."
                )
            return Recognizer(given, device=self._device)
        trained = self.model.provenances[position]
        if given is None:
            require_safe(trained.recognizer, trained.recognizer_revision)
        precision = trained.precision
        device = choose_device(
            "cpu" if (precision, self._device) == ("int8", "auto") else self._device
        )
        if precision != "float32" and (precision == "int8") != (device == "cpu"):
            precision = "auto"
        recognizer = Recognizer(
            given or trained.recognizer,
            revision=None if given else trained.recognizer_revision,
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
