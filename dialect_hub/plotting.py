"""What the figures share. Colours are Okabe and Ito's, and a marker repeats what a colour says."""

import io
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^DvPX*<>h"
FORMATS = ("png", "svg", "pdf")
_MAX_LABEL_LENGTH = 26
_MAX_ANNOTATED_CELLS = 500


def style(number: int) -> dict[str, Any]:
    """The colour and the marker of one series among several."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def format_label(label: object) -> str:
    """A user's label, short and printable, and never read as a formula or hidden from a legend."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    if len(text) > _MAX_LABEL_LENGTH:
        text = f"{text[: _MAX_LABEL_LENGTH - 9]}…{text[-8:]}"
    return " " * text.startswith("_") + text.replace("$", r"\$")


def subplots(
    count: int, width: float, height: float, ncols: int = 3, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with some panels, each of this size in inches."""
    ncols = min(ncols, count)
    down = -(-count // ncols)
    figure = Figure(figsize=(width * ncols, height * down), layout="constrained")
    grid = list(figure.subplots(down, ncols, squeeze=False, **shared).ravel())
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
    for axes in grid[count:]:
        axes.remove()
    return figure, grid[:count]


def heat_map(axes: Axes, values: pd.DataFrame, texts: Any = None, **scale: Any) -> Any:
    """Draw a table as colours, with ``texts`` in its cells where they fit."""
    mesh = axes.pcolormesh(
        values.to_numpy(float), **{"cmap": "Blues", "edgecolors": "face", "linewidth": 0.2, **scale}
    )
    # A phone is read upright: turned, one letter of the IPA can look like another.
    width = max(sum(not unicodedata.combining(letter) for letter in str(name)) for name in values)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    slant = slant if width > 2 else {}
    axes.set_xticks(np.arange(values.shape[1]) + 0.5, format_labels(values.columns), **slant)
    axes.set_yticks(np.arange(values.shape[0]) + 0.5, format_labels(values.index))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    if texts is not None and values.size <= _MAX_ANNOTATED_CELLS:
        light = mesh.to_rgba(values.to_numpy(float))[..., :3] @ [0.3, 0.59, 0.11] > 0.5
        for (row, column), text in np.ndenumerate(np.asarray(texts)):
            colour = "black" if light[row, column] else "white"
            place = column + 0.5, row + 0.5
            axes.text(*place, text, ha="center", va="center", size=8, color=colour, in_layout=False)
    return mesh


def symbol_heat_map(values: pd.DataFrame, label: str, **scale: Any) -> tuple[Figure, Colorbar]:
    """A figure with a row for each dialect and a column for each symbol, and its colour bar."""
    figure, (axes,) = subplots(1, 3.2 + 0.23 * values.shape[1], 1.3 + 0.28 * len(values))
    mesh = heat_map(axes, values, **scale)
    return figure, figure.colorbar(mesh, label=label, aspect=12, pad=0.02)


def diagonal(axes: Axes) -> None:
    """Draw the line on which x equals y, behind the data."""
    axes.axline((0, 0), slope=1, color="0.7", linewidth=0.8, zorder=0)


def format_labels(values: Iterable[object]) -> list[str]:
    """Several labels, as ``format_label``."""
    return [format_label(value) for value in values]


def render_figure(figure: Figure, kind: str, dpi: int = 200) -> bytes:
    """A figure as a file. An SVG keeps its text, so a browser can use any font that it has."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()
