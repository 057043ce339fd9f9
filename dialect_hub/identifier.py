"""The one model object: a fitted system with all that is needed to use, store and describe it."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, TypeAlias

import pandas as pd
from pandas.api.types import is_list_like, is_number

from dialect_hub.audio import as_source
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
from dialect_hub.inference.decisions import Decider
from dialect_hub.inference.pieces import batch_pieces, tier_pieces
from dialect_hub.inference.tables import dialect_table, location_table
from dialect_hub.recognizers.network import Provenance
from dialect_hub.storage.model_cards import DIALECT_MODEL, render_card
from dialect_hub.storage.model_folders import THIS_FOLDER, Config
from dialect_hub.systems import System
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.location import LocationSystem
from dialect_hub.systems.serialization import pack, unpack

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

    from dialect_hub.hub.uploads import Upload

log = logging.getLogger(__name__)

Audio: TypeAlias = "str | Path | bytes | IO[bytes] | ArrayLike | Mapping[str, Any]"
_CELL_KEYS = {"array", "raw", "bytes", "path"}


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

    @property
    def locates(self) -> bool:
        """Whether the model answers with a location, and not with a dialect."""
        return isinstance(self.system, LocationSystem)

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
        self,
        audio: Audio,
        *,
        sampling_rate: int | None = None,
        tier: str | Sequence[str] = (),
        keep_overlap: bool = False,
        among: Sequence[str] = (),
        unsure_below: float = 0.0,
        explain: bool = False,
        segments: bool = False,
    ) -> Identification:
        """Identify one recording. Raises ``AudioError`` if it cannot be read.

        Parameters
        ----------
        audio
            A path, a file's bytes, a file object, an array, a tensor or a dataset's audio cell.
        sampling_rate
            In hertz. An array or a tensor needs it.
        tier, keep_overlap
            Use only the turns on this tier of the annotation file beside the recording, and
            whether to keep those during which someone else speaks.
        among
            The dialects to choose from. By default, all of the model's.
        unsure_below
            If the best probability is lower, there is no dialect and the reason is ``unsure``.
        explain, segments
            Also say which stretches support the answer, and where the dialect changes.
        """
        decide = self._answering(among, unsure_below, explain, segments)
        return decide(
            self.analyse(audio, sampling_rate=sampling_rate, tier=tier, keep_overlap=keep_overlap)
        )

    def identify_each(
        self,
        files: Iterable[Audio],
        *,
        sampling_rate: int | None = None,
        tier: str | Sequence[str] = (),
        keep_overlap: bool = False,
        **options: Any,
    ) -> Iterator[Identification | AudioError]:
        """Identify many files, in order and faster than one by one. A bad file yields its error.

        The options are those of ``identify``.
        """
        decide = self._answering(**options)
        for rows in self._analyse_each(files, sampling_rate, tier, keep_overlap):
            yield rows if isinstance(rows, AudioError) else decide(rows)

    def analyse(
        self,
        audio: Audio,
        *,
        sampling_rate: int | None = None,
        tier: str | Sequence[str] = (),
        keep_overlap: bool = False,
    ) -> pd.DataFrame:
        """A recording's pieces, with what the model reads of each, for ``identify_speaker``."""
        (rows,) = self._analyse_each([audio], sampling_rate, tier, keep_overlap)
        if isinstance(rows, AudioError):
            name = audio if isinstance(audio, str | Path) else "the audio"
            raise AudioError(f"Cannot read {name}: {rows}.") from rows
        return rows

    def identify_speaker(
        self,
        clips: "Sequence[Audio | pd.DataFrame]",
        *,
        sampling_rate: int | None = None,
        **options: Any,
    ) -> Identification:
        """One answer from several clips or their analyses, with the options of ``identify``.

        Times run on from clip to clip, unless the rows have ``start_s``.
        """
        if not isinstance(clips, Sequence) or not clips or isinstance(clips, str | bytes):
            raise DialectHubError("Give a list of one or more clips.")
        decide = self._answering(**options)
        analyse = partial(self.analyse, sampling_rate=sampling_rate)
        parts = [clip if isinstance(clip, pd.DataFrame) else analyse(clip) for clip in clips]
        return decide(pd.concat(parts, ignore_index=True))

    def identify_transcription(
        self, utterances: str | Sequence[str], **options: Any
    ) -> Identification:
        """Identify one speaker from phones or text, written as in the training data.

        The options are ``among``, ``unsure_below`` and ``explain``, as in ``identify``.
        """
        if not self.takes_text:
            raise DialectHubError(
                f"This model reads {quoted(self.system.columns_)}, so it takes audio. "
                "For transcriptions, train on data made with `transcribe --no-states`."
            )
        lines = utterances.splitlines() if isinstance(utterances, str) else list(utterances)
        rows = pd.DataFrame({self.system.columns_[0]: lines or [""]}, dtype="str")
        return self._answering(**options)(rows)

    def __call__(
        self,
        inputs: Any,
        *,
        top_k: int | None = 5,
        sampling_rate: int | None = None,
        among: Sequence[str] = (),
        unsure_below: float = 0.0,
    ) -> Any:
        """Act as transformers' audio-classification pipeline, or as a function for ``map``.

        A recording gives a list of ``{"score", "label"}``, the best first, and a list of
        recordings gives one for each. A dataset's batch or row gives the columns of ``predict``.
        """
        keys = set(inputs) if isinstance(inputs, Mapping) else set()
        if keys & {"audio", *self.system.columns_} or (keys and not keys & _CELL_KEYS):
            return self._map(inputs, sampling_rate, self.decider(among, unsure_below))
        self._require_dialects("Calling the identifier on audio")
        several = isinstance(inputs, list | tuple) and not any(map(is_number, inputs[:1]))
        options: dict[str, Any] = {"sampling_rate": sampling_rate, "among": among}
        rankings: list[list[dict[str, Any]]] = []
        for answer in self.identify_each(inputs if several else [inputs], **options):
            if isinstance(answer, AudioError):
                raise AudioError(f"Cannot read recording {len(rankings) + 1}: {answer}.")
            if answer.reason:
                log.warning("Recording %d has no dialect: %s.", len(rankings) + 1, answer.reason)
            ranked = list(answer.probabilities.items())[:top_k]
            rankings.append([{"score": score, "label": label} for label, score in ranked])
        return rankings if several else rankings[0]

    def __getstate__(self) -> dict[str, Any]:
        """Nothing that use has loaded or cached, so ``datasets`` always gets one fingerprint."""
        state = {one.name: getattr(self, one.name) for one in dataclasses.fields(self)}
        return state | {"system": pack(self.system)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, system=unpack(state["system"], DIALECT_MODEL.format_version))

    def verify(self, audio: Audio, claim: str, *, sampling_rate: int | None = None) -> Verification:
        """Score the claim that a recording is in a dialect."""
        dialect = self.dialect_named(claim)
        return self.identify(audio, sampling_rate=sampling_rate).verify(dialect)

    def dialect_named(self, name: str) -> str:
        """The model's spelling of a dialect."""
        self._require_dialects(f"Asking about '{name}'")
        for dialect in self.dialects:
            if label_key(dialect) == label_key(name):
                return dialect
        raise DialectHubError(f"The model knows {quoted(self.dialects, 30)}, not '{name}'.")

    def draw_map(self, answer: Identification) -> "Figure":
        """A location model's answer on a map: its point, its region and the likeliest sites."""
        if answer.locations is None:
            cause = answer.reason or "the model tells dialects"
            raise DialectHubError(f"This answer has no location to draw: {cause}.")
        from dialect_hub.geography.answers import location_map

        return location_map(answer.locations)

    def decider(self, among: Sequence[str] = (), unsure_below: float = 0.0) -> Decider:
        """The system with a user's candidates and threshold, if they make sense for it."""
        if unsure_below:
            self._require_dialects("--unsure-below")
        names = [among] if isinstance(among, str) else among or ()
        return Decider(self.system, list(map(self.dialect_named, names)), unsure_below)

    def answer_table(
        self, decider: Decider, pieces: pd.DataFrame, count: int, adapt: bool = False
    ) -> pd.DataFrame:
        """The columns that ``predict`` adds, for pieces that are numbered by their decision."""
        if not isinstance(self.system, LocationSystem):
            return dialect_table(decider, pieces, count, adapt)
        from dialect_hub.geography.atlas import site_names

        return location_table(self.system, pieces, count, site_names(self.system.sites_))

    def _map(self, batch: Mapping[str, Any], sampling_rate: int | None, decider: Decider) -> Any:
        """Missing text is empty, since ``datasets`` takes a column's type from the first batch."""
        cells = batch[
            next(name for name in (*self.system.columns_, "audio", *batch) if name in batch)
        ]
        if not (batched := is_list_like(cells) and not isinstance(cells, Mapping)):
            batch, cells = {name: [batch[name]] for name in batch}, [cells]
        pieces = batch_pieces(self.frontend, self.system.columns_, batch, sampling_rate)
        table = self.answer_table(decider, pieces, len(cells))
        table = table.fillna(dict.fromkeys(table.select_dtypes("str").columns, ""))
        return table.to_dict("list") if batched else table.to_dict("records")[0]

    def _answering(
        self,
        among: Sequence[str] = (),
        unsure_below: float = 0.0,
        explain: bool = False,
        segments: bool = False,
    ) -> Callable[[pd.DataFrame], Identification]:
        """Check the options before any audio is read, and give the function that answers."""
        if explain or segments:
            self._require_dialects("--explain" if explain else "--segments")
        decider = self.decider(among, unsure_below)

        def answer(rows: pd.DataFrame) -> Identification:
            found = decide(decider, rows, explain, segments)
            if found.locations is None:
                return found
            from dialect_hub.geography.answers import describe_location

            return dataclasses.replace(found, **describe_location(found.locations))

        return answer

    def _require_dialects(self, purpose: str) -> None:
        if self.locates:
            raise DialectHubError(
                f"{purpose} needs a model of dialects, and this one tells locations. "
                "`identify` gives its answer. For dialects, train a model with their labels."
            )

    def _analyse_each(
        self,
        files: Iterable[Audio],
        sampling_rate: int | None,
        tier: str | Sequence[str],
        keep_overlap: bool,
    ) -> Iterator[pd.DataFrame | AudioError]:
        sources = [as_source(one, sampling_rate) for one in files]
        if not tier:
            yield from self.frontend.analyse(sources)
            return
        for source in sources:
            try:
                yield tier_pieces(self.frontend, self.system.columns_, source, tier, keep_overlap)
            except AudioError as error:
                yield error
