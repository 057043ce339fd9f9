"""Training a dialect identifier."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.exclusions import without_listed
from dialect_hub.corpora.paths import exists
from dialect_hub.corpora.sources import Data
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
from dialect_hub.systems import FusionSystem, System, make_system
from dialect_hub.systems.catalogue import fuse_recognizers

log = logging.getLogger(__name__)


def train(
    data: Data,
    out: str | Path | None = None,
    system: str | System = "auto",
    *,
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
    if isinstance(system, str):
        system = make_system(system, settings)
    else:
        system = clone(system).set_params(**settings or {})
    assert isinstance(system, System)
    if out is not None:
        DIALECT_MODEL.output(Path(out)).check()
    corpus = Corpus.read(data, (), columns, audio_roots)
    if leave_out is not None:
        corpus = corpus.with_rows(without_listed(corpus.rows, leave_out, corpus.drop_log))
    corpus = corpus.select(where).take_split(split, ["train"]).labelled()
    if len(dialects := set(corpus.rows["dialect"])) < 2:
        raise DialectHubError(f"Training needs at least two dialects, not only {quoted(dialects)}.")
    others = [Corpus.read(table, (), columns) for table in also]
    names = [recognizer] if isinstance(recognizer, str | Path) else list(recognizer or ())
    corpus, provenances = with_features(
        corpus, system, names, others, columns, encoder, precision=precision, device=device
    )
    system = to_device(fuse_recognizers(system, corpus.rows), device)
    reads = system.reads(corpus.rows)
    corpus = drop_empty(corpus, reads)
    rows = corpus.rows
    if silent := dialects - set(rows["dialect"]):
        raise DialectHubError(
            f"No row of {quoted(sorted(silent))} holds readable speech. "
            "Check that data, or leave it out."
        )
    log.info(
        "Training %s on the %s of %s rows.", system.name, " and ".join(reads), f"{len(rows):,}"
    )
    if "speaker_id" not in rows:
        log.warning("The rows have no speaker ids, so the model may learn voices for dialects.")
    warn_of_confounds(rows)
    system.fit(rows, rows["dialect"], speaker_numbers(rows))
    counts = {str(name): int(n) for name, n in rows["dialect"].value_counts().sort_index().items()}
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
