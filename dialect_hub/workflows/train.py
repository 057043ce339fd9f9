"""Training a model that tells a speaker's dialect or location."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from dialect_hub.corpora.corpus import Corpus, read_options
from dialect_hub.corpora.exclusions import without_listed
from dialect_hub.corpora.paths import exists
from dialect_hub.corpora.regions.geonames import with_coordinates
from dialect_hub.corpora.schema import DropLog
from dialect_hub.corpora.sources import Data, read_rows
from dialect_hub.corpora.speakers import speaker_numbers
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.evaluation.confounds import warn_of_confounds
from dialect_hub.evaluation.overlap import TrainingSet, TrainingText
from dialect_hub.features.frames import FRAMES, has_audio
from dialect_hub.features.frontend import Frontend, drop_empty, feature_names
from dialect_hub.features.phones import Phones, phones_column
from dialect_hub.identifier import DialectIdentifier
from dialect_hub.recognizers.network import Provenance, choose_device
from dialect_hub.recognizers.recognizer import Recognizer
from dialect_hub.storage.model_cards import DIALECT_MODEL
from dialect_hub.systems import FusionSystem, LocationSystem, System, make_system
from dialect_hub.systems.catalogue import fuse_recognizers
from dialect_hub.systems.location.sphere import COORDINATES

log = logging.getLogger(__name__)

TARGETS = ("dialect", "location")


def train(
    data: Data,
    out: str | Path | None = None,
    system: str | System = "auto",
    *,
    target: str = "dialect",
    geonames: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    split: str | None = None,
    where: Sequence[str] = (),
    leave_out: str | Path | pd.DataFrame | None = None,
    recognizer: str | Path | Sequence[str | Path] | None = None,
    encoder: str | Path | None = None,
    also: Sequence[Data] = (),
    precision: str = "auto",
    device: str = "auto",
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> DialectIdentifier:
    """Train on the ``train`` split, or on all of unsplit data, and save to ``out`` if given.

    Parameters
    ----------
    system
        The name of a system or preset, or an estimator from ``dialect_hub.systems``.
    target
        ``dialect``, or ``location`` to learn from ``latitude`` and ``longitude``. The system then
        scores the training sites, inside a ``LocationSystem``.
    geonames
        A table of postal codes, for rows that have no coordinates.
    settings
        Changes to the system's settings, such as ``{"ngrams": (3, 4), "join": 8}``.
    split
        Another split to train on, or ``all``.
    leave_out
        A table of speakers, recordings or rows to skip, such as a report's suspects.
    recognizer
        Transcribe the data's audio with this recognizer first. A system that needs phones uses the
        default one. Several recognizers are used in parallel and fused.
    encoder
        The Hub id or the folder of a Whisper checkpoint, in place of openai/whisper-small.
    also
        Transcriptions of the same rows by other recognizers, to fuse with the data's own.

    The other parameters are those of ``transcribe``.
    """
    names = [recognizer] if isinstance(recognizer, str | Path) else list(recognizer or ())
    system = system_for(target, system, settings, names, encoder)
    locates = isinstance(system, LocationSystem)
    if out is not None:
        DIALECT_MODEL.output(Path(out)).check()
    corpus = read_training(data, where, leave_out, columns, audio_roots)
    corpus = with_targets(corpus.take_split(split, ["train"]), locates, geonames)
    dialects = set() if locates else set(corpus.rows["dialect"])
    if not locates and len(dialects) < 2:
        raise DialectHubError(f"Training needs at least two dialects, not only {quoted(dialects)}.")
    others = [Corpus.read(table, (), columns) for table in also]
    corpus, provenances = with_features(
        corpus, system, names, others, columns, encoder, precision=precision, device=device
    )
    system = to_device(fuse_recognizers(system, corpus.rows), device)
    reads = system.reads(corpus.rows)
    corpus = drop_empty(corpus, reads)
    rows = corpus.rows
    if silent := dialects - set(rows.get("dialect", ())):
        raise DialectHubError(
            f"No row of {quoted(sorted(silent))} holds readable speech. "
            "Check that data, or leave it out."
        )
    log.info(
        "Training %s on the %s of %s rows.", system.name, " and ".join(reads), f"{len(rows):,}"
    )
    if "speaker_id" not in rows:
        log.warning("The rows have no speaker ids, so the model may learn voices for dialects.")
    counts: dict[str, int] = {}  # a site's count of rows would tell more about its speakers
    if isinstance(system, LocationSystem):
        system.fit(rows)
    else:
        warn_of_confounds(rows)
        system.fit(rows, rows["dialect"], speaker_numbers(rows))
        counts = {str(name): int(n) for name, n in sorted(rows["dialect"].value_counts().items())}
    reads = system.columns_  # a fusion may have left members out
    model = DialectIdentifier(
        system,
        {name: made for name, made in provenances.items() if name in feature_names(reads)},
        TrainingSet.of(rows, reads),
        counts,
        corpus.describe(),
        device=device,
        training_text=TrainingText.of(rows, reads),
    )
    if out is not None:
        model.save_pretrained(out)
        log.info("Saved the model to %s.", out)
    return model


def system_for(
    target: str,
    given: str | System,
    settings: Mapping[str, Any] | None,
    recognizers: Sequence[str | Path] = (),
    encoder: str | Path | None = None,
) -> System:
    """A new system. For a location, the given one is the member and gets the other settings."""
    if target not in TARGETS:
        raise DialectHubError(f"--target takes {quoted(TARGETS)}, not {target!r}.")
    settings = dict(settings or {})
    if target == "dialect" or given == LocationSystem.name or isinstance(given, LocationSystem):
        if isinstance(given, str):
            return make_system(given, settings)
        return clone(given).set_params(**settings)
    if len(recognizers) > 1:
        raise DialectHubError("--target location takes one --recognizer.")
    if given == "auto" and (recognizers or encoder):
        given = "profiles" if recognizers else "encoder"
    if given == "auto":
        return make_system(LocationSystem.name, settings)
    own = {name: settings.pop(name) for name in LocationSystem().get_params() if name in settings}
    member = system_for("dialect", given, settings)
    return make_system(LocationSystem.name, own).set_params(member=member)


def read_training(
    data: Data,
    where: Sequence[str],
    leave_out: str | Path | pd.DataFrame | None,
    columns: Mapping[str, str] | None,
    audio_roots: Sequence[str | Path],
) -> Corpus:
    """The chosen rows, less those listed. The list may name rows that were not chosen."""
    corpus = Corpus.read(data, where, columns, audio_roots)
    if leave_out is None:
        return corpus
    whole = read_rows(data, read_options(columns, audio_roots)) if where else corpus.rows
    kept = without_listed(whole, leave_out, DropLog())["id"]
    return corpus.drop(~corpus.rows["id"].isin(kept), "listed to be left out")


def with_targets(corpus: Corpus, locates: bool, geonames: str | Path | None) -> Corpus:
    """The rows that have what a model learns or is tested on: coordinates, or else a dialect."""
    if not locates:
        if geonames:
            raise DialectHubError("--geonames is for a model trained with --target location.")
        return corpus.labelled()
    rows = with_coordinates(corpus.rows, geonames)
    if (unplaced := rows.reindex(columns=COORDINATES).isna().any(axis=1)).all():
        raise DialectHubError(
            "No row has a location. Give the columns latitude and longitude, or postal_code "
            f"and --geonames. The data's columns are {quoted(corpus.rows.columns, 30)}."
        )
    return corpus.with_rows(rows).drop(unplaced, "no coordinates")


def with_features(
    corpus: Corpus,
    system: System,
    recognizers: Sequence[str | Path] = (),
    others: Sequence[Corpus] = (),
    columns: Mapping[str, str] | None = None,
    encoder: str | Path | None = None,
    **options: Any,
) -> tuple[Corpus, dict[str, Provenance]]:
    """Add what a system would train on, and tell which networks made it.

    The default system chooses its members by the columns that it finds, so it is shown those that
    are about to be computed.
    """
    rows = corpus.rows
    if isinstance(system, LocationSystem) and isinstance(system.member, System):
        system = system.member
    # Beside recordings, a text column is mostly the prompt, which is the same in every dialect.
    chose_text = "text" in (columns or {}) or getattr(system, "column", None) == "text"
    if "text" in rows and "audio" in rows and not chose_text and exists(rows["audio"]).any():
        log.info("Using the audio. To train on the text column, name it: --column text=NAME.")
        corpus = corpus.with_rows(rows.drop(columns="text"))
    networks = {phones_column(n): Recognizer(name, **options) for n, name in enumerate(recognizers)}
    digests = [network.checkpoint.digest for network in list(networks.values())[1:]]
    # A table by one of the further recognizers stands in for it. Any other adds a column.
    provenances = [Phones.provenance_of(table.rows) for table in others]
    added = sum(not one or one.recognizer_digest not in digests for one in provenances)
    further = [phones_column(position) for position in range(1, max(len(networks), 1) + added)]
    expected = corpus.rows.assign(**dict.fromkeys(further, ""))
    if isinstance(system, FusionSystem) and not system.systems:
        if networks or others:
            expected = expected.assign(phones=expected.get("phones", ""))
        if encoder or (system.add_encoder and _encoder_suits(corpus.rows)):
            expected = expected.assign(**{FRAMES: None})
    reads = fuse_recognizers(system, expected).reads(expected)
    if encoder and FRAMES not in reads:
        raise DialectHubError(f"The {system.name} system reads no encoder. Leave --encoder out.")
    return Frontend(reads, networks | {FRAMES: encoder}, **options).add_to(corpus, others)


def _encoder_suits(rows: pd.DataFrame) -> bool:
    """Whether the default system computes encoder frames. If it passes over audio, it says why."""
    if FRAMES in rows or "text" in rows:
        return False
    if "phones" not in rows:
        return "audio" in rows
    if "phone_states" not in rows or rows["phone_states"].isna().all():
        if "audio" in rows:
            log.info(
                "These phones have no states, so the model reads only phones, and takes pasted "
                "ones. For a better model of recordings, add --encoder openai/whisper-small."
            )
        return False
    if not (reachable := has_audio(rows)):
        log.warning(
            "The audio of these transcriptions is missing, so the model goes without the encoder, "
            "and is weaker on new words and in noise. If it has moved, add --audio-root."
        )
    return reachable


def to_device(system: System, device: str) -> System:
    """The system, with its mixtures set to train on the GPU if there is one."""
    settings = system.get_params()
    names = [name for name in settings if name.endswith("device") and settings[name] == "cpu"]
    return system.set_params(**{name: choose_device(device) for name in names})
