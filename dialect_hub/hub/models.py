"""The folders of dialect models."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dialect_hub.evaluation.speakers import SeenSpeakers, has_pseudonyms
from dialect_hub.hub.estimators import pack, unpack
from dialect_hub.hub.model_cards import evaluation_facts, render_card
from dialect_hub.recognizers.recognizer import Provenance
from dialect_hub.storage.model_folders import THIS_FOLDER, Config, ModelKind
from dialect_hub.systems import System

DIALECT_MODEL = ModelKind("dialect-hub-model", 2, "dialect-hub train", render_card)
model_output = DIALECT_MODEL.output


@dataclass(frozen=True)
class Model:
    """A fitted system, what made its transcriptions, and what it was trained and measured on.

    ``training`` is from ``describe_rows``, and ``evaluation`` is the card's share of ``evaluate``.
    """

    system: System
    provenances: list[Provenance]
    speakers: SeenSpeakers
    rows_by_dialect: dict[str, int]
    training: dict[str, Any] = field(default_factory=dict)
    evaluation: dict[str, Any] | None = None

    @property
    def takes_audio(self) -> bool:
        """Whether the model alone can go from a recording to an answer."""
        return bool(self.provenances) or self.system.columns_ == ["cepstra"]

    def can_recognize(self, rows: pd.DataFrame) -> bool:
        """Whether ids would show any of these speakers that the model trained on."""
        named = "speaker_id" in rows and bool(rows["speaker_id"].notna().all())
        alike = has_pseudonyms(rows) == self.training.get("pseudonyms", False)
        return named and alike and self.speakers.complete

    def evaluated(self, result: dict[str, Any]) -> "Model":
        """This model, with a result of ``evaluate`` for its card."""
        return dataclasses.replace(self, evaluation=evaluation_facts(result))

    def config(self) -> Config:
        """All that is stored beside the system, and all that the card says."""
        settings = self.system.get_params(deep=False)
        return {
            "system": self.system.name,
            "reads": self.system.columns_,
            "settings": {name: str(value) for name, value in settings.items() if name != "systems"},
            "members": [str(member) for member in getattr(self.system, "members_", [])],
            "rows_by_dialect": self.rows_by_dialect,
            "recognizers": [dataclasses.asdict(made) for made in self.provenances],
            "speakers": dataclasses.asdict(self.speakers),
            "training": self.training,
            "evaluation": self.evaluation,
        }


def save_model(model: Model, folder: Path, evaluation: dict[str, Any] | None = None) -> None:
    """Write a model. An earlier one in the same folder stays whole until the new one is."""
    model = model.evaluated(evaluation) if evaluation else model
    DIALECT_MODEL.save(folder, pack(model.system), model.config())


def load_model(name: str | Path, revision: str | None = None) -> Model:
    """Read a model from a folder or from the Hub."""
    return DIALECT_MODEL.load(name, revision, _build)


def _build(config: Config, values: Any) -> Model:
    model = Model(
        unpack(values, config["format_version"]),
        [Provenance(**made) for made in config["recognizers"]],
        SeenSpeakers(**config["speakers"]),
        config["rows_by_dialect"],
        config.get("training", {}),
        config.get("evaluation"),
    )
    for made in model.provenances:
        texts = made.recognizer, made.recognizer_revision or "", made.recognizer_digest
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("config.json names no recognizer")
    model.speakers.among([""])  # a damaged salt or card fails here, and not in a later command
    render_card(model.config(), THIS_FOLDER)
    return model
