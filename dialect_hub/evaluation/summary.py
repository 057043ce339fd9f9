"""From decisions to figures."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dialect_hub.evaluation.detection import calibration_error, detection_figures
from dialect_hub.evaluation.intervals import macro_f1, paired_p_value, speaker_intervals
from dialect_hub.evaluation.trials import Levels, Trials, level_name
from dialect_hub.systems.joining import first_rows


def summarize_levels(levels: Levels, rows: pd.DataFrame, dialects: list[str]) -> dict[str, Any]:
    """The figures for every amount of speech, under the keys of ``evaluate``'s result."""
    figures = {name: summarize(trials, dialects) for name, trials in levels.items()}
    if "speaker" in figures:
        figures["speaker"]["speakers"] = list_speakers(levels["speaker"], rows, dialects)
    return by_amount(figures)


def summarize(trials: Trials, dialects: list[str]) -> dict[str, Any]:
    """The figures for one amount of speech. Rows of the confusion matrix are the true dialects."""
    from dialect_hub.evaluation.metric import DialectMetric  # importing evaluate takes seconds

    predicted, truth, classes = trials.predicted, trials.truth, len(dialects)
    figures = DialectMetric().compute(predictions=predicted, references=truth, classes=classes)
    return {
        **figures,
        "n": len(predicted),
        "rows": int(trials.join.nnz),
        "mean_duration_s": None if trials.seconds is None else float(trials.seconds.mean()),
        "unfamiliar": int(trials.unfamiliar.sum()),
        "by_dialect": dialect_figures(trials, dialects),
        **speaker_intervals(truth, predicted, trials.speakers, classes),
        "calibration_error": calibration_error(trials.probabilities, truth),
        **detection_figures(trials.probabilities, truth),
    }


def dialect_figures(trials: Trials, dialects: list[str]) -> dict[str, dict[str, Any]]:
    """Each dialect's precision, recall and F1. A share of no decisions is None."""
    truth, predicted = trials.truth, trials.predicted
    counts = (
        np.bincount(labels, minlength=len(dialects)).tolist()
        for labels in (truth[truth == predicted], truth, predicted)
    )
    return {
        dialect: {
            "n": true,
            "precision": hits / answered if answered else None,
            "recall": hits / true if true else None,
            "f1": 2 * hits / (true + answered) if true + answered else None,
        }
        for dialect, hits, true, answered in zip(dialects, *counts, strict=True)
    }


def compare_levels(first: Levels, other: Levels) -> dict[str, Any]:
    """For two systems' decisions on the same trials: the other's gain, and if it is significant."""
    figures = {}
    for name, one in first.items():
        truth, answers, classes = one.truth, other[name].predicted, one.probabilities.shape[1]
        p_value = paired_p_value(truth, one.predicted, answers, one.speakers, classes)
        figures[name] = {
            "macro_f1_difference": macro_f1(truth, answers) - macro_f1(truth, one.predicted),
            "p_value": p_value,
            "beyond_chance": p_value < 0.05,
        }
    return by_amount(figures)


def by_amount(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Sort anything that is keyed like ``Levels`` under the four keys of a result."""
    return {
        "by_join": {name: level for name, level in figures.items() if name.isdigit()},
        "by_seconds": {name[:-2]: level for name, level in figures.items() if name.endswith(" s")},
        "by_recording": figures.get("recording"),
        "by_speaker": figures.get("speaker"),
    }


def named_levels(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The figures for each amount of speech, under a name for people."""
    levels = {level_name(k): level for k, level in result["by_join"].items()}
    levels |= {f"{seconds} s": level for seconds, level in result["by_seconds"].items()}
    return levels | {
        name: result[f"by_{name}"] for name in ("recording", "speaker") if result[f"by_{name}"]
    }


def trial_notes(
    rows: pd.DataFrame, levels: Collection[str], shared_text: str, joins: Sequence[int] = ()
) -> Iterator[str]:
    """What a reader of the figures on these test rows should know."""
    yield from join_notes(levels, shared_text, joins)
    if unnamed := rows["speaker_id"].isna().sum() if "speaker_id" in rows else len(rows):
        yield (
            f"{unnamed:,} of {len(rows):,} rows have no speaker id. The intervals treat each such "
            "row or recording as independent, so they are too narrow if people speak repeatedly."
        )


def join_notes(levels: Collection[str], shared_text: str, joins: Sequence[int]) -> Iterator[str]:
    """The notes that hold for any figures, with intervals or without."""
    if unreached := [str(size) for size in joins if str(size) not in levels]:
        yield f"No speaker is known to have {' or '.join(unreached)} rows to join."
    if shared_text == "same":
        yield "The test speakers say what the training speakers said. Expect less on other words."


def is_location_result(result: dict[str, Any]) -> bool:
    """Whether these figures are a location model's."""
    return result.get("target") == "location"


def card_facts(result: dict[str, Any]) -> dict[str, Any]:
    """The card's share of what ``evaluate`` or ``cross_validate`` returns. It lists no speaker."""
    shown = _location_facts if is_location_result(result) else _dialect_facts
    return {
        "levels": {name: shown(level) for name, level in named_levels(result).items()},
        **{key: result[key] for key in ("dialects", "speaker_overlap", "left_out", "notes")},
        "data": result.get("data", {}),
        "shared_text": result.get("shared_text", "unknown"),
        "folds": len(result.get("folds", ())),
    }


def _dialect_facts(level: dict[str, Any]) -> dict[str, Any]:
    figures = ("n", "macro_f1", "macro_f1_interval", "accuracy", "confusion_matrix")
    return {key: level[key] for key in figures}


def _location_facts(level: dict[str, Any]) -> dict[str, Any]:
    """Exact distances from known points could be traced back to a test speaker's home."""
    distances = ("median_km", "mean_km", "centre_median_km", "median_region_km2")
    rounded = {key: round(level[key]) for key in distances}
    return {"n": level["n"], "coverage": level["coverage"], **rounded}


def list_speakers(trials: Trials, rows: pd.DataFrame, dialects: list[str]) -> list[dict[str, Any]]:
    """The decision on each speaker who has an id."""
    names = rows["speaker_id"].to_numpy()[first_rows(trials.join)]
    return [
        {
            "speaker_id": name,
            "dialect": dialects[truth],
            "predicted": dialects[probabilities.argmax()],
            "probability": float(probabilities.max()),
            "rows": int(count),
        }
        for name, truth, probabilities, count in zip(
            names, trials.truth, trials.probabilities, trials.join.sum(axis=1), strict=True
        )
        if isinstance(name, str)
    ]
