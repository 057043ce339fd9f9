"""The one model object: a fitted system with all that is needed to use, store and describe it."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from dialect_hub.corpora.schema import label_key
from dialect_hub.corpora.speakers import has_pseudonyms
from dialect_hub.errors import AudioError, DialectHubError, quoted
from dialect_hub.evaluation.overlap import TrainingSet, TrainingText
from dialect_hub.evaluation.summary import card_facts
from dialect_hub.features.frames import FRAMES
from dialect_hub.features.frontend import Frontend
from dialect_hub.features.phones import phones_column
from dialect_hub.hub.lookup import find_model
from dialect_hub.inference.answers import Identification, Verification, decide
from dialect_hub.recognizers.network import Provenance
from dialect_hub.storage.model_cards import DIALECT_MODEL, render_card
from dialect_hub.storage.model_folders import THIS_FOLDER, Config
from dialect_hub.systems import System
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.serialization import pack, unpack

if TYPE_CHECKING:
    from dialect_hub.hub.uploads import Upload

Audio = str | Path | bytes


@dataclass(frozen=True, eq=False, repr=False)
class DialectIdentifier:
    """Tells the dialect of a recording or a transcription.

    Attributes
    ----------
    system
        The fitted scikit-learn estimator.
    provenances
        The network behind each column that the system reads.
    training_set
        Hashes of the training speakers and rows, for checking a test set.
    rows_by_dialect, training, evaluation
        What the card says of the training rows and of the last evaluation.
    networks
        Where the network for a column is, if it has moved or the model names none.
    training_text
        Hashes of what the training rows say, for ``shared_text``.
    """

    system: System
    provenances: Mapping[str, Provenance] = field(default_factory=dict)
    training_set: TrainingSet = field(default_factory=TrainingSet)
    rows_by_dialect: Mapping[str, int] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    evaluation: dict[str, Any] | None = None
    networks: Mapping[str, str | Path | None] = field(default_factory=dict)
    device: str = "auto"
    training_text: TrainingText = field(default_factory=TrainingText)

    @classmethod
    def from_pretrained(
        cls,
        name: str | Path,
        *,
        revision: str | None = None,
        recognizer: str | Path | None = None,
        encoder: str | Path | None = None,
        device: str = "auto",
    ) -> Self:
        """Load a model from a folder or a Hub id. Its networks load on first use.

        ``recognizer`` and ``encoder`` say where those are, if they have moved or it names none.
        """
        stored = DIALECT_MODEL.load(find_model(name, revision), name, cls._restore)
        networks = {"phones": recognizer, FRAMES: encoder}
        return dataclasses.replace(stored, networks=networks, device=device)

    @classmethod
    def _restore(cls, config: Config, values: Any) -> Self:
        if (fingerprints := values.pop("fingerprints", None)) is not None:
            check_array(fingerprints, "fingerprints", None, kinds="u")
        training_text, provenances = TrainingText.restore(values.pop("text", {})), {}
        for position, fields in enumerate(config["recognizers"]):
            column = fields.pop("column", phones_column(position))  # format 1 names no column
            are_texts = all(isinstance(value or "", str) for value in fields.values())
            check_value(are_texts, "config.json's recognizer")
            provenances[column] = Provenance(**fields)
        model = cls(
            unpack(values, config["format_version"]),
            provenances,
            TrainingSet(**config["speakers"], fingerprints=fingerprints),
            config["rows_by_dialect"],
            config.get("training", {}),
            config.get("evaluation"),
            training_text=training_text,
        )
        # A damaged salt or card fails here, and not in a later command.
        bytes.fromhex(model.training_set.salt)
        render_card(model._config(), THIS_FOLDER)
        return model

    def save_pretrained(self, folder: str | Path, evaluation: dict[str, Any] | None = None) -> None:
        """Write the model, its config and its card, with the result of ``evaluate`` if given."""
        config = self._config() | ({"evaluation": card_facts(evaluation)} if evaluation else {})
        values = pack(self.system) | {
            "fingerprints": self.training_set.fingerprints,
            "text": dataclasses.asdict(self.training_text),
        }
        DIALECT_MODEL.save(Path(folder), values, config)

    def _config(self) -> Config:
        settings, seen = self.system.get_params(deep=False), self.training_set
        return {
            "system": self.system.name,
            "reads": self.system.columns_,
            "takes_audio": self.takes_audio,
            "settings": {name: str(value) for name, value in settings.items() if name != "systems"},
            "members": [str(member) for member in getattr(self.system, "members_", [])],
            "rows_by_dialect": self.rows_by_dialect,
            "recognizers": [
                {"column": column, **dataclasses.asdict(provenance)}
                for column, provenance in self.provenances.items()
            ],
            "speakers": {"salt": seen.salt, "hashes": seen.hashes, "complete": seen.complete},
            "training": self.training,
            "evaluation": self.evaluation,
        }

    def push_to_hub(self, repo_id: str, **options: Any) -> "Upload":
        """Publish the model. The options are those of ``push``."""
        from dialect_hub.workflows.push import push

        return push(self, repo_id, **options)

    @property
    def dialects(self) -> list[str]:
        """The answers that the model can give."""
        return [str(dialect) for dialect in self.system.classes_]

    @cached_property
    def frontend(self) -> Frontend:
        """What computes the system's columns from audio."""
        return Frontend(self.system.columns_, self.networks, self.provenances, device=self.device)

    @property
    def takes_audio(self) -> bool:
        """Whether the model knows how to get all that it reads from a recording."""
        return self.frontend.takes_audio

    @property
    def takes_text(self) -> bool:
        """Whether the model reads nothing but one transcription."""
        return self.system.columns_ in (["phones"], ["text"])

    def can_check_overlap(self, rows: pd.DataFrame) -> bool:
        """Whether any of these rows that the model trained on would show, by id and by content."""
        named = "speaker_id" in rows and bool(rows["speaker_id"].notna().all())
        alike = has_pseudonyms(rows) == self.training.get("pseudonyms", False)
        seen = self.training_set
        return named and alike and seen.complete and seen.fingerprints is not None

    def shared_text(self, rows: pd.DataFrame) -> str:
        """Whether these rows say what the training rows said: same, different or unknown.

        The rows need a ``sentence`` column, or the columns that the model reads. A pushed model
        keeps nothing of its training text, and so answers ``unknown``.
        """
        return self.training_text.compare(rows)

    def identify(
        self, audio: Audio, *, unsure_below: float = 0.0, explain: bool = False
    ) -> Identification:
        """Identify a file, or a file's bytes. Raises ``AudioError`` if it cannot be read.

        If the best probability is under ``unsure_below``, there is no dialect and the reason is
        ``unsure``. For speech unlike the training data it is ``unfamiliar``. With ``explain``, the
        answer says which stretches support it.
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
        if not self.takes_text:
            raise DialectHubError(
                f"This model reads {quoted(self.system.columns_)}, so it takes audio. "
                "For transcriptions, train on data made with `transcribe --no-states`."
            )
        lines = utterances.splitlines() if isinstance(utterances, str) else list(utterances)
        rows = pd.DataFrame({self.system.columns_[0]: lines or [""]}, dtype="str")
        return decide(self.system, rows, unsure_below, explain)

    def verify(self, audio: Audio, claim: str) -> Verification:
        """Score the claim that a recording is in a dialect."""
        dialect = self.dialect_named(claim)
        return self.identify(audio).verify(dialect)

    def dialect_named(self, name: str) -> str:
        """The model's spelling of a dialect."""
        for dialect in self.dialects:
            if label_key(dialect) == label_key(name):
                return dialect
        raise DialectHubError(f"The model knows {quoted(self.dialects, 30)}, not '{name}'.")

    def _analyse_each(self, files: Iterable[Audio]) -> Iterator[pd.DataFrame | AudioError]:
        sources = [one if isinstance(one, bytes) else os.fspath(one) for one in files]
        return self.frontend.analyse(sources)
