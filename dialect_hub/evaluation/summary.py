"""From decisions to figures."""

from typing import Any

import pandas as pd

from dialect_hub.evaluation.detection import calibration_error, detection_figures
from dialect_hub.evaluation.intervals import speaker_intervals
from dialect_hub.evaluation.trials import Trials, level_name
from dialect_hub.systems.joining import first_rows


def summarize(trials: Trials, classes: int) -> dict[str, Any]:
    """The figures for one amount of speech. Rows of the confusion matrix are the true dialects."""
    from dialect_hub.evaluation.metric import DialectMetric  # importing evaluate takes seconds

    predicted, truth = trials.predicted, trials.truth
    figures = DialectMetric().compute(predictions=predicted, references=truth, classes=classes)
    return {
        **figures,
        "n": len(predicted),
        "rows": int(trials.join.nnz),
        "mean_duration_s": None if trials.seconds is None else float(trials.seconds.mean()),
        **speaker_intervals(truth, predicted, trials.speakers, classes),
        "calibration_error": calibration_error(trials.probabilities, truth),
        **detection_figures(trials.probabilities, truth),
    }


def named_levels(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The figures for each amount of speech, under a name for people."""
    levels = {level_name(k): level for k, level in result["by_join"].items()}
    levels |= {f"{seconds} s": level for seconds, level in result["by_seconds"].items()}
    return levels | {
        name: result[f"by_{name}"] for name in ("recording", "speaker") if result[f"by_{name}"]
    }


def card_facts(result: dict[str, Any]) -> dict[str, Any]:
    """The card's share of what ``evaluate`` returns, without its list of speakers."""
    figures = ("n", "macro_f1", "macro_f1_interval", "accuracy", "confusion_matrix")
    levels = named_levels(result).items()
    return {
        "levels": {name: {key: level[key] for key in figures} for name, level in levels},
        **{key: result[key] for key in ("dialects", "speaker_overlap", "left_out", "notes")},
        "data": result.get("data", {}),
    }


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
