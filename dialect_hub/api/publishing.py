"""Pushing datasets and models to the Hugging Face Hub."""

import contextlib
import dataclasses
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dialect_hub.api.inputs import provenance_of
from dialect_hub.corpora.schema import Reading
from dialect_hub.corpora.sources import read_rows, select
from dialect_hub.errors import DialectHubError
from dialect_hub.hub.shared_datasets import MANIFEST, push_rows
from dialect_hub.hub.shared_models import SharedModel, public_names
from dialect_hub.hub.uploads import Repository, Upload
from dialect_hub.storage import is_local
from dialect_hub.storage.credits import with_given_credit
from dialect_hub.storage.model_folders import find_folder, model_file, read_config
from dialect_hub.stress import STRESS_MODEL, StressMarker

log = logging.getLogger(__name__)


def push(
    source: Any,
    repo_id: str,
    *,
    public: bool = False,
    dry_run: bool = False,
    include: Sequence[str] = (),
    recognizer: str | Sequence[str] = (),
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
    recognizer
        The Hub id of a recognizer that was used from a folder.
    credit, license
        The corpus and its licence, where the data states none.
    config
        The name of the dataset's config. By default it is the recognizer's.

    ``where``, ``columns`` and ``audio_roots`` are as in ``transcribe``.
    """
    include = _listed(include)
    if not _is_model(source):
        repository = dataset_repository(repo_id, public=public, dry_run=dry_run)
        rows = select(read_rows(source, Reading.of(columns, audio_roots)), where)
        named = public_names([made] if (made := provenance_of(rows)) else [], _listed(recognizer))
        rows = with_given_credit(rows, credit, license)
        return push_rows(rows, named[0] if named else None, repository, include, config)
    if config or where or columns or audio_roots:
        raise DialectHubError("--config, --where, --column and --audio-root are only for data.")
    with shared_model(source, None, recognizer, include) as model:
        repository = Repository(repo_id, "model", "config.json", public=public, dry_run=dry_run)
        there = repository.fetch("config.json")
        if there and read_config(there.parent).get("kind") != model.kind.name:
            raise DialectHubError(f"{repo_id} holds another kind of model. Choose another id.")
        if credit or license:
            model.credit(credit, license)
        _advise(model)
        upload = repository.commit(model.files(repo_id), r"model-\w+\.skops", "Push the model")
    return dataclasses.replace(upload, withheld=model.withheld)


def dataset_repository(repo_id: str, *, public: bool, dry_run: bool = False) -> Repository:
    """Look at the repository that data is to go to. This refuses what a push would refuse."""
    return Repository(repo_id, "dataset", MANIFEST, public=public, dry_run=dry_run)


@contextlib.contextmanager
def shared_model(
    model: Any, revision: str | None, recognizer: str | Sequence[str], include: Sequence[str] = ()
) -> Iterator[SharedModel]:
    """A folder, a Hub id or a loaded model of either kind, checked and ready to leave."""
    with tempfile.TemporaryDirectory(prefix="dialect-hub-") as scratch:
        if isinstance(model, str | Path):
            folder = find_folder(model, revision)
        else:
            model.save_pretrained(folder := Path(scratch, "own"))
        if (stored := read_config(folder)).get("kind") != STRESS_MODEL.name:
            yield SharedModel.of_dialects(
                folder, Path(scratch, "public"), _listed(recognizer), include
            )
            return
        if recognizer or include:
            raise DialectHubError("--recognizer and --include are not for a stress model.")
        about = StressMarker.from_pretrained(folder).about
        name = next((one["credit"] for one in about["credits"] if one["credit"]), "Unnamed lexicon")
        config = about | {"lexicon": name} | {key: stored[key] for key in ("language", "file")}
        yield SharedModel(STRESS_MODEL, config, model_file(folder, stored), [])


def _is_model(source: Any) -> bool:
    if not isinstance(source, str | Path):
        return hasattr(source, "save_pretrained")
    folder = Path(source).expanduser()
    return bool(read_config(folder)) or any(folder.glob("model-*.skops"))


def _listed(values: str | Sequence[str]) -> list[str]:
    values = [values] if isinstance(values, str) else values
    return [part.strip() for value in values for part in value.split(",")]


def _advise(model: SharedModel) -> None:
    if model.kind is STRESS_MODEL:
        log.info("A stress model can give back its lexicon's stresses, so that licence applies.")
    elif not model.config["evaluation"]:
        log.info("The card says that the model was not evaluated. `evaluate --card` changes that.")
    if any(map(is_local, model.recognizers)):
        log.warning(
            "The recognizer is a folder here, so others need a copy to use the model on audio. "
            "If it is on the Hub, give its id with --recognizer."
        )
