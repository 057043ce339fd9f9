"""A stress model's folder and card. What is loaded is checked before anything computes with it."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.storage import cards
from dialect_hub.storage.credits import license_header
from dialect_hub.storage.model_folders import THIS_FOLDER, Config, ModelKind
from dialect_hub.stress.language import BUILT_IN, Language, load_language
from dialect_hub.stress.lookup import LexiconIndex
from dialect_hub.stress.marker import StressMarker
from dialect_hub.stress.predictor import StressPredictor
from dialect_hub.stress.predictor.features import TEMPLATES, one_hot_features
from dialect_hub.stress.tags import ATTRIBUTES
from dialect_hub.stress.words import BITS, MAX_SYLLABLES, Words
from dialect_hub.systems.checks import check_array

_FIELDS = ("lexicon", "rows", "families", "tagged", "left_out", "seed", "credits", "evaluation")
_MAX_HIDDEN_UNITS = 4096


def _card(config: Config, location: str) -> str:
    language = config["language"]
    header = {
        "library_name": "dialect-hub",
        "pipeline_tag": "token-classification",
        "tags": ["word-stress", "accentuation", "skops"],
        **({"language": [language["code"]]} if language["code"] else {}),
        **license_header(config["credits"]),
    }
    if found := config["evaluation"]:
        metrics = [
            (f"{unit}_error", f"{unit.title()} error on unseen lemmas", found[f"{unit}_error"])
            for unit in ("word", "syllable")
        ]
        data = {"name": config["lexicon"]}
        header |= cards.model_index(
            f"{language['name']}-stress", header["pipeline_tag"], data, metrics
        )
    about = {key: config[key] for key in _FIELDS}
    return cards.render("stress", header, location=location, language=language, **about)


STRESS_MODEL = ModelKind("dialect-hub-stress-model", 2, "dialect-hub stress train", _card)


def save(marker: StressMarker, folder: Path) -> None:
    """Write a model. Its language goes with it, less the rules that only training needs."""
    values = {
        name: {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        for name, part in (("known", marker.known), ("guesser", marker.predictor))
    }
    language: Config = dataclasses.asdict(marker.language) | {"family_rules": []}
    STRESS_MODEL.save(folder, values, marker.about | {"language": language})


def restore(config: Config, values: Any) -> StressMarker:
    """The model that a folder holds. Raises an error unless its parts fit one another."""
    language = Language.from_values(config["language"])
    if "abbreviations" not in config["language"] and language.name in BUILT_IN:  # format 1
        abbreviations = load_language(language.name).abbreviations
        language = dataclasses.replace(language, abbreviations=abbreviations)
    known, predictor = LexiconIndex(**values["known"]), StressPredictor(**values["guesser"])
    _check_known(known, language)
    _check_predictor(predictor, language)
    _card(config, THIS_FOLDER)  # what it says of itself must be fit to save again
    return StressMarker(language, known, predictor, {key: config[key] for key in _FIELDS})


def _check_known(known: LexiconIndex, language: Language) -> None:
    (entries,) = _check(known.patterns, "patterns", np.int64, None)
    (words,) = _check(known.hashes, "hashes", np.uint64, None)
    _check(known.tags, "tags", np.uint8, entries, len(ATTRIBUTES))
    _check_sizes(known.sizes, words, entries)
    kinds = np.unique(known.patterns)[:, None] >> BITS * np.arange(MAX_SYLLABLES + 1)
    if (kinds % (1 << BITS) > len(language.marks)).any():
        raise ValueError("patterns has a mark that the language lacks")
    if not pd.Index(known.hashes).is_unique:
        raise ValueError("hashes has a word twice")


def _check_predictor(predictor: StressPredictor, language: Language) -> None:
    _, kinds = _check(predictor.allowed, "allowed", np.bool_, len(language.nuclei), None)
    if kinds > len(language.marks) or not predictor.allowed.any(axis=1).all():
        raise ValueError("allowed does not fit the language's marks")
    _check(predictor.may_be_bare, "may_be_bare", np.bool_, 2)
    (features,) = _check(predictor.keys, "keys", np.uint64, None)
    _check(predictor.weights, "weights", np.float16, features, 2 * kinds)
    _check(predictor.evidence, "evidence", np.int8, features, kinds + 1)
    _check_sizes(predictor.sizes, TEMPLATES, features)
    if not all(index.is_unique for index in predictor.indices):
        raise ValueError("keys has a feature twice")
    inputs = TEMPLATES * (kinds + 1) + one_hot_features(Words([], language)).shape[1]
    hidden = min(len(predictor.layers[1]), _MAX_HIDDEN_UNITS)
    shapes = [(inputs, hidden), (hidden,), (hidden, 2 * kinds), (2 * kinds,)]
    for layer, shape in zip(predictor.layers, shapes, strict=True):
        _check(layer, "layers", np.float32, *shape)


def _check(array: Any, name: str, dtype: type, *shape: int | None) -> tuple[int, ...]:
    found = check_array(array, name, *shape, kinds="biuf")
    if array.dtype != dtype:
        raise ValueError(f"{name} holds {array.dtype}, not {dtype.__name__}")
    return found


def _check_sizes(sizes: Any, count: int, total: int) -> None:
    _check(sizes, "sizes", np.int64, count)
    if not ((sizes > 0) & (sizes <= total)).all() or sizes.sum() != total:
        raise ValueError("sizes does not fit the arrays that it divides")
