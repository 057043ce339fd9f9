"""A map to draw on, in Lambert's azimuthal equal-area projection around the places shown."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox
from numpy.typing import NDArray
from pyproj import Proj

from dialect_hub.geography import atlas
from dialect_hub.plotting import format_label
from dialect_hub.systems.location import sphere
from dialect_hub.systems.location.sphere import EARTH_KM, Points

Kilometres = NDArray[np.float64]

_WATER, _LAND, _SHORE, _BORDER = "#DEEAF2", "#F8F7F3", "#7F96A6", "#4D4D4D"
_MIN_MARGIN_KM, _MAX_TOWNS, _LABEL_SIZE = 25, 16, 6.5
_LEFT_IN, _BOTTOM_IN, _TOP_IN, _GAP_IN = 0.5, 0.42, 0.34, 0.1
_SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
# A stroke around the letters would turn them into paths, which no editor can change.
_HALO = {"boxstyle": "round,pad=0.06", "facecolor": "white", "alpha": 0.65, "linewidth": 0}


class Map:
    """The country around some points. One map serves for any number of figures and panels.

    Whatever is drawn at a ``zorder`` between 1 and 2 lies over the land and under its lakes,
    shores and borders.
    """

    def __init__(self, points: Points) -> None:
        north, east = sphere.to_points(sphere.to_vectors(points).mean(axis=0))
        self._projection = Proj(proj="laea", lat_0=north, lon_0=east, R=EARTH_KM * 1000, units="km")
        projected = self.project(points)
        low, high = projected.min(axis=0), projected.max(axis=0)
        half = (high - low) / 2 + max(0.07 * (high - low).max(), _MIN_MARGIN_KM)
        half = np.maximum(half, 0.6 * half.max())
        self._low, self._high = (low + high) / 2 - half, (low + high) / 2 + half
        steps = np.linspace(self._low, self._high, 200)
        lattice = self.unproject(np.stack(np.meshgrid(*steps.T), -1).reshape(-1, 2))
        self._lattice = lattice[np.isfinite(lattice).all(axis=1)]
        self._east = east
        rings = self._shapes("gshhs")
        self._land = _compound(ring for level, ring in rings if level in atlas.COASTS)
        self._lakes = _compound(_rounded(ring) for level, ring in rings if level in atlas.LAKES)
        self._borders = [line for _, line in self._shapes("countries")]

    def project(self, points: Points) -> Kilometres:
        """East and north of the map's centre."""
        return np.column_stack(self._projection(points[:, 1], points[:, 0]))

    def unproject(self, projected: Kilometres) -> Points:
        """Latitudes and longitudes."""
        return np.column_stack(
            self._projection(projected[:, 0], projected[:, 1], inverse=True)[::-1]
        )

    def figure(
        self, titles: Sequence[str], inches: float = 7.5, columns: int = 1, right_in: float = 0.15
    ) -> tuple[Figure, list[Axes]]:
        """A panel for each title, whose longer side has this length, and room on the right."""
        size = (self._high - self._low) * inches / (self._high - self._low).max()
        columns = min(columns, len(titles))
        down, step = -(-len(titles) // columns), size + np.array([_GAP_IN, _TOP_IN])
        corner = np.array([_LEFT_IN if len(titles) == 1 else _GAP_IN, _BOTTOM_IN])
        whole = corner + step * [columns, down] + [right_in - _GAP_IN, 0]
        figure, panels = Figure(figsize=tuple(whole)), []
        for number, title in enumerate(titles):
            position = corner + step * [number % columns, down - 1 - number // columns]
            axes = figure.add_axes((*position / whole, *size / whole), facecolor=_WATER)
            axes.set_title(title, size=10, loc="left")
            self._draw_country(axes)
            panels.append(axes)
        if len(titles) == 1:
            self._draw_graticule(panels[0])
        self._draw_scale(panels[-1])
        credit = f"Lambert azimuthal equal-area projection. {atlas.CREDIT}."
        figure.text(corner[0] / whole[0], 0.08 / whole[1], credit, size=6, color="0.4")
        return figure, panels

    def fill_areas(self, axes: Axes, points: Points, **colours: Any) -> PolyCollection:
        """Colour the land that is nearest to each point, as far as points lie apart."""
        centres = self.positions(points)
        distinct = np.unique(points, axis=0)
        reach = 0.9 * sphere.spacing_km(distinct) if len(distinct) > 1 else 0
        reach = max(reach, (self._high - self._low).max() / 35)
        directions, polygons = _circle(120), []
        for centre in centres:  # in each direction, an area ends at the first bisector
            others = centres[(centres != centre).any(axis=1)] - centre
            inverse = 2 * directions @ others.T / np.square(others).sum(axis=1)
            polygons.append(centre + directions / inverse.max(axis=1, initial=1 / reach)[:, None])
        areas = PolyCollection(polygons, edgecolors="white", lw=0.35, zorder=1.5, **colours)
        axes.add_collection(areas)
        self.clip_to_land(axes, areas)
        return areas

    def clip_to_land(self, axes: Axes, artist: Any) -> None:
        """Keep something off the sea."""
        if len(self._land):
            artist.set_clip_path(self._land, axes.transData)

    def positions(self, points: Points) -> Kilometres:
        """As ``project``, but points that coincide are set in a small ring."""
        projected = self.project(points)
        _, same, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
        for shared in np.flatnonzero(counts > 1):
            projected[same == shared] += (
                _circle(counts[shared]) * (self._high - self._low).max() / 200
            )
        return projected

    def label(
        self, axes: Axes, points: Points, names: Iterable[str], taken: list[Bbox], **style: Any
    ) -> list[bool]:
        """Write names beside points, as far as there is room. Tells which were written.

        ``taken`` holds the boxes that must stay free, in typographic points. It grows.
        """
        style = {"size": _LABEL_SIZE, "bbox": _HALO, "zorder": 6, **style}
        anchors, font, written = self._on_page(axes, points), FontProperties(size=style["size"]), []
        frame = Bbox(axes.bbox.get_points() * 72 / axes.figure.dpi)
        for point, anchor, name in zip(self.project(points), anchors, names, strict=True):
            width = text_to_path.get_text_width_height_descent(format_label(name), font, False)[0]
            half = np.array([width + 1, style["size"]]) / 2
            offsets = [side * (half + 2.6 / np.hypot(*side)) for side in np.array(_SIDES)]
            boxes = [(one, Bbox([anchor + one - half, anchor + one + half])) for one in offsets]
            inside = [(one, box) for one, box in boxes if frame.count_contains(box.corners()) == 4]
            free = next(((one, box) for one, box in inside if not box.count_overlaps(taken)), None)
            if free:
                place: Any = {
                    "textcoords": "offset points",
                    "ha": "center",
                    "va": "center_baseline",
                }
                axes.annotate(format_label(name), tuple(point), tuple(free[0]), **place, **style)
                taken.append(free[1])
            written.append(bool(free))
        return written

    def room_of(self, axes: Axes, points: Points, radius: float = 1.5) -> list[Bbox]:
        """The boxes of markers at these points, for ``label``."""
        return [Bbox([at - radius, at + radius]) for at in self._on_page(axes, points)]

    def label_towns(self, axes: Axes, taken: list[Bbox]) -> None:
        """Name the largest towns that lie well apart."""
        towns = atlas.nearest_towns(self._lattice).drop_duplicates()
        towns = towns.sort_values("population", ascending=False)
        points, shown = towns[sphere.COORDINATES].to_numpy(), list[Kilometres]()
        apart, inside = (self._high - self._low).max() / 9, self._inside(self.project(points))
        for point, name in zip(points[inside, None], towns["city"][inside], strict=True):
            (at,) = self.project(point)
            if len(shown) == _MAX_TOWNS or any(np.hypot(*at - other) < apart for other in shown):
                continue
            if all(self.label(axes, point, [name], taken, color="0.3", style="italic")):
                axes.plot(*at, "s", ms=2.2, color="0.3", mew=0, zorder=4)
                shown.append(at)

    def _on_page(self, axes: Axes, points: Points) -> NDArray[np.float64]:
        return axes.transData.transform(self.project(points)) * 72 / axes.figure.dpi

    def _inside(self, projected: Kilometres) -> NDArray[np.bool_]:
        return np.asarray(((projected >= self._low) & (projected <= self._high)).all(axis=1))

    def _shapes(self, kind: str) -> list[tuple[int, Kilometres]]:
        """What is in view. Points outside move to just beyond the frame, so files stay small."""
        shapes = atlas.shapes_between(kind, self._lattice[:, 0].min(), self._lattice[:, 0].max())
        if not shapes:
            return []
        ends = np.cumsum([len(shape.points) for shape in shapes])[:-1]
        projected = np.split(self.project(np.vstack([shape.points for shape in shapes])), ends)
        margin, found = (self._high - self._low) / 10, []
        for (level, points), line in zip(shapes, projected, strict=True):
            surrounds = level in atlas.COASTS and Path(points).contains_point(self._lattice[0])
            if surrounds or self._inside(line).any():
                clamped = line.clip(self._low - margin, self._high + margin)
                sides = np.sign(line - clamped)
                hidden = (sides[:-2] == sides[1:-1]) & (sides[2:] == sides[1:-1])
                hidden = hidden.all(axis=1) & sides[1:-1].any(axis=1)
                found.append((level, clamped[~np.pad(hidden, 1)]))
        return found

    def _draw_country(self, axes: Axes) -> None:
        axes.set(xlim=(self._low[0], self._high[0]), ylim=(self._low[1], self._high[1]))
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(linewidth=0.6, zorder=7)
        shore: dict[str, Any] = {"edgecolor": _SHORE, "linewidth": 0.3, "zorder": 2}
        axes.add_artist(PathPatch(self._land, facecolor=_LAND, linewidth=0, zorder=1))
        axes.add_artist(PathPatch(self._land, fill=False, **shore))
        axes.add_artist(PathPatch(self._lakes, facecolor=_WATER, **shore))
        axes.add_collection(LineCollection(self._borders, color=_BORDER, lw=0.6, zorder=3))

    def _draw_graticule(self, axes: Axes) -> None:
        """Parallels are named on the left, and meridians at the bottom."""
        unwrapped = self._lattice.copy()
        unwrapped[:, 1] = (unwrapped[:, 1] - self._east + 180) % 360 - 180 + self._east
        low, high = unwrapped.min(axis=0), unwrapped.max(axis=0)
        for kind, (axis, letters) in enumerate([(axes.yaxis, "NS"), (axes.xaxis, "EW")]):
            ticks, other = {}, 1 - kind
            for value in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low[kind], high[kind]):
                points = np.linspace(low - 0.1, high + 0.1, 400)
                points[:, kind] = value
                line = self.project(points)
                axes.plot(*line.T, color="0.5", alpha=0.3, linewidth=0.3, zorder=2)
                at = np.interp(self._low[kind], line[:, kind], line[:, other], np.nan, np.nan)
                if self._low[other] < at < self._high[other]:
                    degrees = (value + 180) % 360 - 180
                    ticks[at] = f"{abs(degrees):g}°{letters[int(degrees < 0)]}"
            axis.set_ticks(list(ticks), list(ticks.values()))
        axes.tick_params(labelsize=7, length=2, width=0.5, colors="0.3")

    def _draw_scale(self, axes: Axes) -> None:
        width = self._high[0] - self._low[0]
        length = MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(0, width)[1]
        right, y = self._high[0] - 0.05 * width, self._low[1] + 0.04 * width
        axes.plot([right - length, right], [y, y], "|-", color="black", lw=0.9, ms=4, zorder=6)
        above: Any = {"textcoords": "offset points", "ha": "center", "bbox": _HALO}
        axes.annotate(f"{length:g} km", (right - length / 2, y), (0, 3), size=7, zorder=6, **above)


def _compound(rings: Iterable[Kilometres]) -> Path:
    return Path.make_compound_path(*(Path(np.r_[ring, ring[:1]], closed=True) for ring in rings))


def _rounded(ring: Kilometres) -> Kilometres:
    """Chaikin's corner cutting. A small lake has only a few points."""
    steps = np.roll(ring, -1, axis=0) - ring
    return np.stack([ring + steps / 4, ring + 3 * steps / 4], axis=1).reshape(-1, 2)


def _circle(count: int) -> NDArray[np.float64]:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])
