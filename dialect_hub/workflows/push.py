"""Pushing datasets and models to the Hugging Face Hub."""

import copy
import dataclasses
import logging
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dialect_hub.corpora.corpus import Corpus
from dialect_hub.errors import DialectHubError, quoted
from dialect_hub.evaluation.overlap import TrainingSet
from dialect_hub.features.network import provenances_of
from dialect_hub.hub.datasets import MANIFEST, push_rows
from dialect_hub.hub.lookup import find_model
from dialect_hub.hub.models import model_files, public_names
from dialect_hub.hub.uploads import Repository, Upload
from dialect_hub.identifier import DialectIdentifier
from dialect_hub.storage.credits import unique_credits, with_given_credit
from dialect_hub.storage.model_cards import DIALECT_MODEL, local_networks
from dialect_hub.storage.model_folders import ModelKind, read_config
from dialect_hub.stress import STRESS_MODEL, StressMarker
from dialect_hub.systems import LocationSystem

log = logging.getLogger(__name__)

_MEASURED_BEFORE = "The n-grams that only one speaker said were removed after this evaluation."


def push(
    source: Any,
    repo_id: str,
    *,
    public: bool = False,
    dry_run: bool = False,
    include: Sequence[str] = (),
    recognizer: str | Sequence[str] = (),
    encoder: str | None = None,
    credit: str | None = None,
    license: str | None = None,
    config: str | None = None,
    where: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    audio_roots: Sequence[str | Path] = (),
) -> Upload:
    """Push data, a model folder or a loaded model to ``OWNER/NAME``, in one commit.

    Parameters
    ----------
    public
        Create a public repository, or accept one that is public already.
    dry_run
        Change nothing, and only return what would go.
    include
        Further columns to send, such as ``sentence`` or ``audio``; or for a model ``speakers``
        or ``vocabulary``, the words and n-grams that only one speaker said.
    recognizer, encoder
        The Hub id of a network that was used from a folder.
    credit, license
        The corpus and its licence, where the data states none.
    config
        The name of the dataset's config. By default it is the recognizer's.

    ``where``, ``columns`` and ``audio_roots`` are as in ``transcribe``.
    """
    include = _split_commas(include)
    if not _is_model(source):
        repository = dataset_repository(repo_id, public=public, dry_run=dry_run)
        rows = Corpus.read(source, where, columns, audio_roots).rows
        rows = with_given_credit(rows, credit, license)
        named = public_names(provenances_of(rows), _split_commas(recognizer), encoder)
        return push_rows(rows, named, repository, include, config)
    if config or where or columns or audio_roots:
        raise DialectHubError("--config, --where, --column and --audio-root are only for data.")
    with tempfile.TemporaryDirectory(prefix="dialect-hub-") as scratch:
        model, folder = load_any_model(source), Path(scratch)
        kind, withheld = save_public_copy(
            model, folder, recognizer, encoder, include, credit, license
        )
        repository = Repository(repo_id, "model", "config.json", public=public, dry_run=dry_run)
        existing = repository.fetch("config.json")
        if existing and read_config(existing.parent).get("kind") != kind.name:
            raise DialectHubError(f"{repo_id} holds another kind of model. Choose another id.")
        _log_caveats(read_config(folder))
        files = model_files(kind, folder, repo_id)
        upload = repository.commit(files, r"model-\w+\.skops", "Push the model")
    return dataclasses.replace(upload, withheld=withheld)


def dataset_repository(repo_id: str, *, public: bool, dry_run: bool = False) -> Repository:
    """Look at the repository that data is to go to. This refuses what a push would refuse."""
    return Repository(repo_id, "dataset", MANIFEST, public=public, dry_run=dry_run)


def load_any_model(
    model: Any, revision: str | None = None, **options: Any
) -> DialectIdentifier | StressMarker:
    """A folder, a Hub id or a loaded model, of either kind. ``options`` are for a dialect model."""
    if not isinstance(model, str | Path):
        return model
    if read_config(folder := find_model(model, revision)).get("kind") == STRESS_MODEL.name:
        return StressMarker.from_pretrained(folder)
    return DialectIdentifier.from_pretrained(folder, **options)


def save_public_copy(
    model: DialectIdentifier | StressMarker,
    folder: Path,
    recognizer: str | Sequence[str],
    encoder: str | None,
    include: Sequence[str],
    credit: str | None = None,
    license: str | None = None,
) -> tuple[ModelKind, list[str]]:
    """Save the model as it may leave. Returns its kind, and what was taken out."""

    def credited(facts: dict[str, Any]) -> dict[str, Any]:
        entries = (
            {"credit": one.get("credit") or credit, "license": one.get("license") or license}
            for one in facts.get("credits") or [{}]
        )
        return facts | {"credits": unique_credits(entries)}

    if isinstance(model, StressMarker):
        if recognizer or encoder or include:
            raise DialectHubError(
                "--recognizer, --encoder and --include are not for a stress model."
            )
        names = (one["credit"] for one in model.about["credits"] if one["credit"])
        about = credited(model.about) | {"lexicon": next(names, "Unnamed lexicon")}
        dataclasses.replace(model, about=about).save_pretrained(folder)
        return STRESS_MODEL, []
    include = _split_commas(include)
    if unknown := set(include) - {"speakers", "vocabulary"}:
        raise DialectHubError(
            f"For a model, --include takes speakers or vocabulary, not {quoted(unknown)}."
        )
    if "vocabulary" in include and isinstance(model.system, LocationSystem):
        raise DialectHubError(
            "A location model would tie a speaker's own words to a place. "
            "Leave --include vocabulary out."
        )
    system, training_set, withheld = copy.deepcopy(model.system), model.training_set, []
    if evaluation := copy.deepcopy(model.evaluation):
        evaluation["data"] = credited(evaluation["data"])
    if "speakers" not in include:  # anyone could test a name or a sentence against the hashes
        if training_set.hashes:
            withheld.append("speakers")
        training_set = TrainingSet()
    if "vocabulary" not in include and (dropped := system.drop_private_ngrams()):
        log.warning("%s words and n-grams of only one speaker stay behind.", f"{dropped:,}")
        withheld.append("vocabulary")
        if evaluation:
            evaluation["notes"].append(_MEASURED_BEFORE)
    named = public_names(model.provenances, _split_commas(recognizer), encoder)
    public = DialectIdentifier(
        system, named, training_set, model.rows_by_dialect, credited(model.training), evaluation
    )
    public.save_pretrained(folder)
    return DIALECT_MODEL, withheld


def _is_model(source: Any) -> bool:
    if not isinstance(source, str | Path):
        return hasattr(source, "save_pretrained")
    folder = Path(source).expanduser()
    return bool(read_config(folder)) or any(folder.glob("model-*.skops"))


def _split_commas(values: str | Sequence[str]) -> list[str]:
    values = [values] if isinstance(values, str) else values
    return [part.strip() for value in values for part in value.split(",")]


def _log_caveats(config: dict[str, Any]) -> None:
    if config["kind"] == STRESS_MODEL.name:
        log.info("A stress model can give back its lexicon's stresses, so that licence applies.")
    elif not config["evaluation"]:
        log.info("The card says that the model was not evaluated. `evaluate --card` changes that.")
    for role in local_networks(config):
        log.warning(
            "The %s is a folder here, so others need a copy to use the model on audio. "
            "If it is on the Hub, give its id with --%s.",
            role,
            role,
        )
