"""A model folder as others get it: its own three files, and nothing of this machine."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dialect_hub.errors import DialectHubError, some
from dialect_hub.evaluation.speakers import SeenSpeakers
from dialect_hub.hub.models import DIALECT_MODEL, load_model, save_model
from dialect_hub.hub.privacy import refuse_leaks
from dialect_hub.hub.uploads import Files
from dialect_hub.recognizers.checkpoint import UNPUBLISHED, Checkpoint
from dialect_hub.recognizers.recognizer import Provenance
from dialect_hub.storage import is_local
from dialect_hub.storage.credits import distinct
from dialect_hub.storage.model_folders import Config, ModelKind, model_file, read_config

log = logging.getLogger(__name__)

_MEASURED_BEFORE = "The n-grams that only one speaker said were removed after this evaluation."


@dataclass(frozen=True)
class SharedModel:
    """A model's kind, its config as it may leave, its skops file, and what was taken out."""

    kind: ModelKind
    config: Config
    file: Path
    withheld: list[str]

    @classmethod
    def of_dialects(
        cls, folder: Path, scratch: Path, recognizers: Sequence[str], include: Sequence[str] = ()
    ) -> "SharedModel":
        """Anyone could test a name against the speakers' hashes, so they go only if named."""
        if unknown := set(include) - {"speakers", "vocabulary"}:
            raise DialectHubError(
                f"--include takes only speakers and vocabulary for a model, not {some(unknown)}."
            )
        model, withheld = load_model(folder), []
        model = dataclasses.replace(model, provenances=public_names(model.provenances, recognizers))
        if model.speakers.hashes and "speakers" not in include:
            model = dataclasses.replace(model, speakers=SeenSpeakers("", [], False))
            withheld.append("speakers")
        if "vocabulary" not in include and (dropped := model.system.drop_private_ngrams()):
            log.warning("%s words and n-grams of only one speaker stay behind.", f"{dropped:,}")
            withheld.append("vocabulary")
            if model.evaluation:
                model.evaluation["notes"].append(_MEASURED_BEFORE)
        save_model(model, scratch)
        config = model.config() | {"file": read_config(scratch)["file"]}
        return cls(DIALECT_MODEL, config, model_file(scratch, config), withheld)

    @property
    def title(self) -> str:
        """What the model does, for people."""
        return "Dialect identifier" if self.kind is DIALECT_MODEL else "Word stress"

    @property
    def recognizers(self) -> list[str]:
        """The names of the recognizers that the model needs."""
        return [made["recognizer"] for made in self.config.get("recognizers", [])]

    def credit(self, credit: str | None, license: str | None) -> None:
        """Fill in the credit and the licence of data that stated none."""
        described = [self.config]
        if self.kind is DIALECT_MODEL:
            described = [self.config["training"], (self.config["evaluation"] or {}).get("data", {})]
        for facts in described:
            facts["credits"] = distinct(
                {
                    "credit": entry.get("credit") or credit,
                    "license": entry.get("license") or license,
                }
                for entry in facts.get("credits") or [{}]
            )

    def files(self, location: str) -> Files:
        """What to upload, with a card whose example loads from ``location``."""
        texts = self.kind.texts(self.config, location)
        remedy = "Take it out of the labels, settings and credits, and train again."
        refuse_leaks(pd.Series(list(texts.values()), dtype="str"), "The model's config", remedy)
        return {self.file.name: self.file} | {name: text.encode() for name, text in texts.items()}


def public_names(provenances: Sequence[Provenance], recognizers: Sequence[str]) -> list[Provenance]:
    """Name a recognizer in a folder by its Hub copy among ``recognizers``, or by its digest."""
    copies = {}
    for name in recognizers:
        found = Checkpoint.find(name)
        if is_local(found.name):
            raise DialectHubError(f"--recognizer takes a Hub id here, and {name} is a folder.")
        if found.digest not in [made.recognizer_digest for made in provenances]:
            raise DialectHubError(f"{name} did not make these transcriptions. Check --recognizer.")
        copies[found.digest] = found.name, found.revision
    named = []
    for made in provenances:
        name, revision = made.recognizer, made.recognizer_revision
        if is_local(name):
            name, revision = UNPUBLISHED + made.recognizer_digest, None
        name, revision = copies.get(made.recognizer_digest, (name, revision))
        named.append(dataclasses.replace(made, recognizer=name, recognizer_revision=revision))
    return named
