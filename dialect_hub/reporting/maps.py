"""Where the dialects and the errors are, and how places differ."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.colors import Normalize

from dialect_hub.geography.dialectometry import Dialectometry
from dialect_hub.geography.figures import FILLS, dialectometry_figures
from dialect_hub.geography.maps import Map
from dialect_hub.plotting import format_label, style
from dialect_hub.reporting.page import Block
from dialect_hub.systems.location.sphere import COORDINATES

_INCHES = 6.5


def dialect_map(rows: pd.DataFrame) -> Iterator[Block]:
    """Each place with the dialects that its rows have, if there are coordinates."""
    places = rows.reindex(columns=[*COORDINATES, "dialect"]).dropna().drop_duplicates()
    if places.empty:
        return
    country = Map(points := places[COORDINATES].to_numpy(float))
    figure, (axes,) = country.figure([""], _INCHES, right_in=2.1)
    positions = country.positions(points)
    for number, (dialect, own) in enumerate(places.groupby("dialect").indices.items()):
        x, y = positions[own].T
        look: dict[str, Any] = {
            **style(number),
            "color": FILLS[number % len(FILLS)],
            "edgecolor": "0.2",
        }
        axes.scatter(x, y, 48, label=format_label(dialect), lw=0.4, zorder=5, **look)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    country.label_towns(axes, country.room_of(axes, points, 3))
    text = "A marker is a place with coordinates, and shows the dialect that the data gives it."
    yield Block("dialect-map", "Map of dialects", text, figure)


def error_map(places: pd.DataFrame, label: str, text: str) -> Block:
    """``places`` has coordinates and the ``share`` of errors at each."""
    country = Map(points := places[COORDINATES].to_numpy(float))
    figure, (axes,) = country.figure([""], _INCHES, right_in=0.9)
    scale = {"array": places["share"].to_numpy(), "cmap": "YlOrBr", "norm": Normalize(0, 1)}
    areas = country.fill_areas(axes, points, **scale)
    areas.set_edgecolor("0.75")
    figure.colorbar(areas, cax=axes.inset_axes((1.025, 0.25, 0.025, 0.5)), label=label)
    x, y = country.project(points).T
    axes.scatter(x, y, 9, "black", edgecolors="white", linewidths=0.4, zorder=4)
    country.label_towns(axes, country.room_of(axes, points))
    return Block("map", "Map of errors", text, figure)


def dialectometry_blocks(found: Dialectometry) -> Iterator[Block]:
    """The figures of ``distances``. The plot of scaling is shown only where there is no map."""
    figures, summary = dialectometry_figures(found), found.summary()
    similar = (
        f"{summary['n']:,} places are compared by how often their speakers use each n-gram. "
        "Topics and transcribers' habits count too. "
    )
    if "mds-map" in figures:
        text = similar + "The colours are three axes of multidimensional scaling."
        yield Block("mds-map", "How places differ", text, figures["mds-map"])
    else:
        text = similar + "Similar places lie close together."
        yield Block("mds", "How places differ", text, figures["mds"])
    clusters = "These are Ward's clusters. One with a stability under 0.75 is not to be relied on."
    if (agreement := summary["adjusted_rand_index"]) is not None:
        clusters += f" Their agreement with the dialects is {agreement:.2f} (adjusted Rand index)."
    table = found.table[["dialect", "speakers", "cluster", "membership"]].reset_index()
    yield Block("dendrogram", "Clusters of places", clusters, figures["dendrogram"], table)
    if "cluster-map" in figures:
        text = "Each place has the colour of its cluster."
        yield Block("cluster-map", "The clusters on the map", text, figures["cluster-map"])
        text = "A dot is a pair of places, and the line joins the means of ten groups of pairs."
        yield Block("distance-km", "Distance against kilometres", text, figures["distance-km"])
    if len(found.markers):
        text = "These n-grams best tell each cluster from the others."
        figure = figures.get("marker-maps")
        yield Block("marker-maps", "Markers", text, figure, found.markers, as_pixels=True)
