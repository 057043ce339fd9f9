"""The card of a dialect model, and the facts that it is made from. None of them names a speaker."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from dialect_hub.evaluation.speakers import has_pseudonyms
from dialect_hub.evaluation.summary import named_levels
from dialect_hub.storage import HUB_ID, cards, is_local
from dialect_hub.storage.credits import credits_of, distinct, license_header
from dialect_hub.storage.model_folders import THIS_FOLDER, Config

_FIGURES = ("n", "macro_f1", "macro_f1_interval", "accuracy", "confusion_matrix")


def describe_rows(rows: pd.DataFrame, where: Sequence[str] = ()) -> dict[str, Any]:
    """What a card says of the rows that a model was trained or evaluated on.

    A condition may name people or places, so only one on ``fold`` keeps its values.
    """
    conditions = [where] if isinstance(where, str) else where
    return {
        "splits": sorted(map(str, rows["split"].unique())) if "split" in rows else [],
        "where": [
            text if re.fullmatch(r"fold[!=]=?[\d,]+", text) else re.split("[!=]", text)[0]
            for text in conditions
        ],
        "rows": len(rows),
        "speakers": int(rows["speaker_id"].nunique()) if "speaker_id" in rows else 0,
        "pseudonyms": has_pseudonyms(rows),
        "credits": credits_of(rows),
    }


def evaluation_facts(result: dict[str, Any]) -> dict[str, Any]:
    """The card's share of what ``evaluate`` returns, without its list of speakers."""
    return {
        "levels": {
            name: {key: level[key] for key in _FIGURES}
            for name, level in named_levels(result).items()
        },
        **{key: result[key] for key in ("dialects", "speaker_overlap", "left_out", "notes")},
        "data": result.get("data", {}),
    }


def render_card(config: Config, location: str) -> str:
    """The README.md of a model that is loaded from ``location``."""
    takes_audio = bool(config["recognizers"]) or config["reads"] == ["cepstra"]
    task = "audio-classification" if takes_audio else "text-classification"
    evaluation = config["evaluation"]
    tested_on = evaluation["data"] if evaluation else {}
    trained_on = config["training"].get("credits", [])
    header = {
        "library_name": "dialect-hub",
        "pipeline_tag": task,
        "tags": ["dialect-identification", "skops"],
        **license_header(trained_on),
    }
    if evaluation:
        names = [entry["credit"] for entry in tested_on.get("credits", []) if entry["credit"]]
        data = {"name": " + ".join(names) or "Unnamed data"}
        if len(splits := tested_on.get("splits", [])) == 1:
            data["split"] = splits[0]
        metrics = [
            (kind, f"{title}, {name} (n = {level['n']})", level[key])
            for name, level in evaluation["levels"].items()
            for kind, title, key in (
                ("f1", "Macro F1", "macro_f1"),
                ("accuracy", "Accuracy", "accuracy"),
            )
        ]
        title = location.rpartition("/")[2] if re.fullmatch(HUB_ID, location) else "dialects"
        header |= cards.model_index(title, task, data, metrics)
    return cards.render(
        "model",
        header,
        **config,
        location=location,
        takes_audio=takes_audio,
        provenances=config["recognizers"],
        needs_recognizer=location != THIS_FOLDER
        and any(is_local(made["recognizer"]) for made in config["recognizers"]),
        credits=distinct([*trained_on, *tested_on.get("credits", [])]),
    )
