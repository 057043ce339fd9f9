"""Model folders: config.json, the skops file that it names, and a card."""

import dataclasses
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dialect_hub.errors import DialectHubError
from dialect_hub.evaluation.speakers import SeenSpeakers
from dialect_hub.hub import HUB_ID, cards
from dialect_hub.hub.estimators import dump_system, load_system
from dialect_hub.hub.folders import OutputFolder, check_format, content_hash
from dialect_hub.recognizers.recognizer import Provenance
from dialect_hub.systems import System

FORMAT_VERSION = 1
_KIND = "dialect-hub-model"


@dataclass(frozen=True)
class Model:
    """A fitted system, what made its transcriptions, and what it was trained on."""

    system: System
    provenances: list[Provenance]
    speakers: SeenSpeakers
    rows_by_dialect: dict[str, int]

    @property
    def takes_audio(self) -> bool:
        """Whether the model alone can go from a recording to an answer."""
        return bool(self.provenances) or self.system.columns_ == ["cepstra"]


def model_output(folder: Path) -> OutputFolder:
    """The folder to write a model into."""
    return OutputFolder(folder, "model", lambda: bool(_read_config(folder)))


def save_model(model: Model, folder: Path, evaluation: dict[str, Any] | None = None) -> None:
    """Write a model. An earlier one in the same folder stays whole until the new one is."""
    with model_output(folder) as output:
        dump_system(model.system, output.work / "model.skops")
        config = {
            "kind": _KIND,
            "format_version": FORMAT_VERSION,
            "system": model.system.name,
            "file": output.add(output.work / "model.skops"),
            "rows_by_dialect": model.rows_by_dialect,
            "recognizers": [dataclasses.asdict(made) for made in model.provenances],
            "speakers": dataclasses.asdict(model.speakers),
        }
        header = {
            "library_name": "dialect-hub",
            "pipeline_tag": "audio-classification" if model.takes_audio else "text-classification",
            "tags": ["dialect-identification", "skops"],
        }
        card = cards.render(
            "model", header, evaluation=evaluation, takes_audio=model.takes_audio, **vars(model)
        )
        text = json.dumps(config, indent=1, ensure_ascii=False) + "\n"
        output.commit({"config.json": text, "README.md": card}, "model-*.skops")


def load_model(name: str | Path, revision: str | None = None) -> Model:
    """Read a model from a folder or from the Hub."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(str(name), revision)
    if not (config := _read_config(folder)):
        raise DialectHubError(
            f"{name} is not a dialect-hub model: its config.json is missing or damaged. "
            "Give the folder that `dialect-hub train --out` wrote."
        )
    check_format(config.get("format_version"), FORMAT_VERSION, folder)
    try:
        file = folder / Path(config["file"]).name
        if not file.stem.endswith(content_hash(file)):
            raise ValueError(f"{file.name} does not match its checksum")
        return Model(
            load_system(file),
            [Provenance(**made) for made in config["recognizers"]],
            SeenSpeakers(**config["speakers"]),
            config["rows_by_dialect"],
        )
    except Exception as error:  # a foreign or damaged file can fail in any way
        raise DialectHubError(
            f"The model in {name} cannot be loaded ({error}). Copy or train it again."
        ) from error


def _read_config(folder: Path) -> dict[str, Any]:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) and config.get("kind") == _KIND else {}


def _download(repo_id: str, revision: str | None) -> Path:
    if not re.fullmatch(HUB_ID, repo_id) or Path(repo_id).parent.is_dir():
        raise DialectHubError(f"There is no model folder {repo_id}.")
    from httpx2 import HTTPError
    from huggingface_hub import snapshot_download

    try:
        patterns = ["config.json", "model-*.skops"]
        return Path(snapshot_download(repo_id, revision=revision, allow_patterns=patterns))
    except (OSError, ValueError, HTTPError) as error:
        raise DialectHubError(
            f"There is no model folder {repo_id}, and it cannot be had from the Hub ({error})."
        ) from error
