"""The figures of dialectometry. Each is a function of a ``Dialectometry``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.cluster import hierarchy

from dialect_hub.geography.dialectometry import AXES, Dialectometry
from dialect_hub.geography.maps import Map
from dialect_hub.plotting import format_label, subplots
from dialect_hub.systems.location.sphere import COORDINATES

# The first nine are close to Paul Tol's muted colours.
FILLS = np.array(
    "#88CCEE #CC6677 #DDCC77 #117733 #AA4499 #44AA99 #EE8866 #6655BB #999933 #882255 #BBBBBB "
    "#FFAABB".split()
)
_MAX_LABELS, _UNSTABLE = 350, 0.75


def dialectometry_figures(found: Dialectometry, ngrams: Sequence[str] = ()) -> dict[str, Figure]:
    """Every figure that the data allows, by name. The maps need coordinates."""
    figures = {"mds": mds_plot(found), "dendrogram": dendrogram(found)}
    if len(found.pairs):
        country = Map(found.located[COORDINATES].to_numpy())
        figures["mds-map"] = mds_map(found, country)
        figures["cluster-map"] = cluster_map(found, country)
        figures["distance-km"] = distance_plot(found)
        if len(found.markers):
            figures["marker-maps"] = marker_maps(found, country)
        for number, ngram in enumerate(ngrams, 1):
            figures[f"ngram-{number}"] = ngram_map(found, country, ngram)
    return figures


def mds_map(found: Dialectometry, country: Map) -> Figure:
    """The first three axes of multidimensional scaling, as red, green and blue."""
    figure, (axes,) = country.figure([f"Similar {found.by}s have similar colours"])
    colours = _mds_colours(found).loc[found.located.index].to_numpy()
    country.fill_areas(axes, found.located[COORDINATES].to_numpy(), facecolors=colours)
    _mark_varieties(found, country, axes)
    return figure


def cluster_map(found: Dialectometry, country: Map) -> Figure:
    """Each variety in its cluster's colour, and hatched if resampling often moves it."""
    located = found.located
    figure, (axes,) = country.figure([f"Clusters of {found.by}s"], right_in=1.5)
    points, colours = located[COORDINATES].to_numpy(), FILLS[located["cluster"] - 1]
    country.fill_areas(axes, points, facecolors=colours)
    hatched = country.fill_areas(axes, points, facecolors="none", hatch="////")
    unstable = located["membership"] < _UNSTABLE
    hatched.set_verts([path.vertices for path in np.array(hatched.get_paths())[unstable]])
    _mark_varieties(found, country, axes)
    label = f"Moves in over {1 - _UNSTABLE:.0%}\nof resamples"
    hatch = Patch(facecolor="0.6", edgecolor="white", hatch="////", label=label)
    _cluster_legend(found, axes, [hatch])
    return figure


def ngram_map(found: Dialectometry, country: Map, ngram: str) -> Figure:
    """One n-gram's frequency."""
    figure, (axes,) = country.figure([f"“{format_label(ngram)}”"], right_in=0.9)
    bar = axes.inset_axes((1.025, 0.25, 0.025, 0.5))
    _shade(found, country, axes, ngram, cax=bar, label="In 1,000 symbols")
    _mark_varieties(found, country, axes)
    return figure


def marker_maps(found: Dialectometry, country: Map) -> Figure:
    """The frequency of each cluster's best marker."""
    best = found.markers.groupby("cluster")["ngram"].first()
    titles = [f"Cluster {cluster}: “{format_label(ngram)}”" for cluster, ngram in best.items()]
    figure, panels = country.figure(titles, inches=3.2, columns=3 if len(best) in (5, 6, 9) else 4)
    for axes, ngram in zip(panels, best, strict=True):
        bar = axes.inset_axes((0.06, 0.93, 0.35, 0.025), zorder=8)
        _shade(found, country, axes, ngram, cax=bar, orientation="horizontal")
    figure.text(0.99, 0.08 / figure.get_figheight(), "In 1,000 symbols", size=7, ha="right")
    return figure


def mds_plot(found: Dialectometry) -> Figure:
    """The first two axes of multidimensional scaling."""
    figure, (axes,) = subplots(1, 6.8, 5)
    table = found.table
    axes.scatter(table[AXES[0]], table[AXES[1]], 30, FILLS[table["cluster"] - 1], lw=0)
    for name, (x, y) in table[AXES[:2]].iterrows() if len(table) <= 40 else ():
        axes.annotate(format_label(name), (x, y), (4, 2), textcoords="offset points", size=7)
    axes.set(xlabel="First axis", ylabel="Second axis")
    axes.set_aspect("equal", "datalim")
    _cluster_legend(found, axes)
    return figure


def dendrogram(found: Dialectometry) -> Figure:
    """Ward's tree. Each leaf has its main dialect beside its name."""
    table, (tree, labels, *_) = found.table, found.clusters
    named = len(table) <= _MAX_LABELS
    figure, (axes,) = subplots(1, 6.8, max(1 + 0.11 * len(table), 3) if named else 8)
    colours = list(FILLS[labels])
    for left, right in tree[:, :2].astype(int):
        colours.append(colours[left] if colours[left] == colours[right] else "0.45")
    names = [
        format_label(name)
        + ("" if pd.isna(dialect) or dialect == name else f" ({format_label(dialect)})")
        for name, dialect in table["dialect"].items()
    ]
    drawn = hierarchy.dendrogram(
        tree, no_plot=True, link_color_func=lambda node: str(colours[node])
    )
    for heights, places, colour in zip(
        drawn["dcoord"], drawn["icoord"], drawn["color_list"], strict=True
    ):
        axes.plot(heights, np.divide(places, 10) - 0.5, color=colour, linewidth=1.1)
    leaves = drawn["leaves"] if named else []
    axes.set_yticks(range(len(leaves)), [names[leaf] for leaf in leaves], size=6.5)
    axes.set(xlabel="Ward's distance", xlim=(0, None), ylim=(len(table), -1))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    _cluster_legend(found, axes)
    return figure


def distance_plot(found: Dialectometry) -> Figure:
    """Each pair's distance against its kilometres, with the means of ten equal groups of pairs."""
    figure, (axes,) = subplots(1, 6.4, 4.2)
    pairs, correlation = found.pairs, found.summary()["correlation_km"]
    alpha = float(np.clip(15 / np.sqrt(len(pairs)), 0.03, 0.8))
    axes.scatter(pairs["km"], pairs["distance"], 8, "#0072B2", alpha=alpha, lw=0, rasterized=True)
    means = pairs.groupby(pairs["km"].rank(method="first").sub(1) * 10 // len(pairs)).mean()
    axes.plot(means["km"], means["distance"], "o-", color="#D55E00", markersize=4)
    axes.set(xlabel="Kilometres", ylabel="Distance", xlim=(0, None))
    title = f"{len(pairs):,} pairs of {found.by}s"
    axes.set_title(title + (f", r = {correlation:.2f}" if correlation else ""), size=10, loc="left")
    return figure


def _mds_colours(found: Dialectometry) -> pd.DataFrame:
    scaled = found.table[AXES] - found.table[AXES].min()
    return 0.27 + 0.7 * scaled / scaled.max().clip(lower=1e-3 * scaled.max().max())


def _shade(found: Dialectometry, country: Map, axes: Axes, ngram: str, **bar: Any) -> None:
    values = found.frequency(ngram)[found.located.index].to_numpy()
    points, scale = found.located[COORDINATES].to_numpy(), Normalize(0, values.max() or 1)
    areas = country.fill_areas(axes, points, array=values, cmap="YlOrRd", norm=scale)
    areas.set_edgecolor("0.75")
    axes.figure.colorbar(areas, **bar).ax.tick_params(labelsize=7, length=2, pad=1)


def _mark_varieties(found: Dialectometry, country: Map, axes: Axes) -> None:
    """Places and dialects are named, those with most speakers first. Speakers get towns instead."""
    located = found.located.sort_values("speakers", ascending=False, kind="stable")
    points = located[COORDINATES].to_numpy()
    x, y = country.project(points).T
    axes.scatter(x, y, 5, "black", linewidths=0, zorder=4)
    taken = country.room_of(axes, points)
    if found.by == "speaker" or located.index.str.fullmatch(r"[-\d., ]+").all():
        country.label_towns(axes, taken)
    else:
        country.label(axes, points, located.index, taken)


def _cluster_legend(found: Dialectometry, axes: Axes, more: Sequence[Patch] = ()) -> None:
    handles = [
        Patch(facecolor=FILLS[number], label=f"{number + 1}  ({stability:.2f})")
        for number, stability in enumerate(found.clusters.stability)
    ]
    style: dict[str, Any] = {"fontsize": 7.5, "title_fontsize": 8, "alignment": "left"}
    title = "Cluster (stability)"
    axes.legend(
        handles=[*handles, *more],
        title=title,
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        **style,
    )
