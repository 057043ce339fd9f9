"""The DET plot."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from dialect_hub.errors import DialectHubError
from dialect_hub.hub.folders import settle

_TICKS = np.array([0.5, 1, 2, 5, 10, 20, 40, 60, 80])
_COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
)  # Okabe-Ito


def plot_det(levels: dict[str, dict[str, Any]], path: Path) -> None:
    """Draw a curve for each amount of speech, on normal deviate axes, as PNG, SVG or PDF."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise DialectHubError(f"--det writes .png, .svg or .pdf, not {path.name}.")
    figure = Figure(figsize=(5.5, 5.5), layout="constrained")
    axes, ticks = figure.subplots(), ndtri(_TICKS / 100)
    for number, (name, level) in enumerate(levels.items()):
        x, y = (
            ndtri(np.clip(level["det"][rate], 1e-4, 1 - 1e-4)) for rate in ("false_alarm", "miss")
        )
        style = "-" if number < len(_COLOURS) else "--"
        axes.plot(
            x,
            y,
            style,
            color=_COLOURS[number % len(_COLOURS)],
            label=f"{name}: EER {level['eer']:.1%}",
        )
    axes.axline((0, 0), slope=1, color="0.7", linewidth=0.8)
    labels, limits = [f"{tick:g}" for tick in _TICKS], (ticks[0], ticks[-1])
    axes.set(
        xticks=ticks, yticks=ticks, xticklabels=labels, yticklabels=labels, xlim=limits, ylim=limits
    )
    axes.set(
        xlabel="False alarms (%)", ylabel="Misses (%)", title="Detection error trade-off", aspect=1
    )
    axes.grid(color="0.92")
    axes.legend(loc="upper right")
    figure.savefig(picture := io.BytesIO(), format=path.suffix[1:].lower(), dpi=130)
    (draft := path.with_name(f".{path.name}.draft")).write_bytes(picture.getvalue())
    settle(draft, path)
