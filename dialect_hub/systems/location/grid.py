"""From a score for each site to a probability for each cell of the country around them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import logsumexp, softmax

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.systems.base import Scores
from dialect_hub.systems.location import sphere
from dialect_hub.systems.location.sphere import EARTH_KM, Points

# These lengths are multiples of the distance between neighbouring sites.
_CELL, _REACH, _RANGES = 1 / 4, 3.0, (0.5, 1.5, 5.0)
_MEDIAN_STEPS = 8
TERMS = len(_RANGES) + 1


class Locations(NamedTuple):
    """Answers for some rows of statistics. The last three fields are the same for all of them.

    Attributes
    ----------
    points
        The latitude and longitude with the least expected error, of shape (rows, 2).
    probabilities
        That the speaker's home is nearer to a site than to any other, of shape (rows, sites).
    regions
        The cells that hold the home nine times in ten, of shape (rows, cells).
    sites, cells, cell_km
        Their positions, and the side of a cell.
    """

    points: Points
    probabilities: Scores
    regions: NDArray[np.bool_]
    sites: Points
    cells: Points
    cell_km: float

    @property
    def areas_km2(self) -> Scores:
        """The size of each region."""
        return self.regions.sum(axis=1) * self.cell_km**2

    def cover(self, points: Points) -> NDArray[np.bool_]:
        """Whether each row's region holds that row's point."""
        cell, on_grid = find_cells(self.cells, self.cell_km, points)
        return on_grid & self.regions[np.arange(len(points)), cell]


class Grid:
    """Cells of equal area around some sites.

    A cell's log-probability is a weighted sum of ``TERMS`` terms. The first are the sites' scores,
    smoothed over a short, a middle and a long range. The last is how dense the sites are.
    All lengths are multiples of ``spacing_km``, which by default is the sites' own.
    """

    def __init__(self, sites: Points, spacing_km: float | None = None) -> None:
        spacing = spacing_km or sphere.spacing_km(sites)
        self.sites, self.cell_km = sites, _CELL * spacing
        self.cells = _cells_around(sites, self.cell_km, _REACH * spacing)
        distances = sphere.pairwise_km(sites, self.cells) / spacing
        self._nearest_site = np.eye(len(sites), dtype=np.float32)[distances.argmin(axis=0)]
        kernels = [_standardized(np.exp(-distances / length), axis=0) for length in _RANGES]
        self._kernels = np.stack(kernels) / np.float32(np.sqrt(len(sites)))
        self._prior = logsumexp(-distances, axis=0).astype(np.float32)

    def terms(self, scores: Scores) -> NDArray[np.float32]:
        """Of shape (TERMS, rows, cells)."""
        smoothed = _standardized(scores, axis=1) @ self._kernels
        return np.concatenate([smoothed, np.tile(self._prior, (1, len(scores), 1))])

    def probabilities(self, scores: Scores, weights: Scores) -> Scores:
        """Each cell's, given ``TERMS`` weights for each row."""
        weights = weights.astype(np.float32)
        weighted = weights[:, :-1, None] * _standardized(scores, axis=1)[:, None]
        logits = np.tensordot(weighted, self._kernels)
        return softmax(logits + weights[:, -1:] * self._prior, axis=1)

    def by_site(self, probabilities: Scores) -> Scores:
        """Cells' probabilities, added up under the nearest site."""
        return probabilities @ self._nearest_site

    def locate(self, probabilities: Scores, masses: Scores) -> Locations:
        """Each row's region is its likeliest cells, up to its probability mass in ``masses``."""
        ordered = np.sort(probabilities, axis=1)[:, ::-1]
        last = (ordered.cumsum(axis=1)[:, :-1] < masses[:, None]).sum(axis=1, keepdims=True)
        regions = probabilities >= np.take_along_axis(ordered, last, axis=1)
        points, by_site = self._medians(probabilities), self.by_site(probabilities)
        return Locations(points, by_site, regions, self.sites, self.cells, self.cell_km)

    def _medians(self, probabilities: Scores) -> Points:
        """Geometric medians, by Weiszfeld's steps from the mean."""
        origin = sphere.to_vectors(self.sites).mean(axis=0)
        cells = ((sphere.to_vectors(self.cells) - origin) * EARTH_KM / self.cell_km).astype("f")
        # With these columns, one product gives every squared distance, and another every sum.
        extended = np.column_stack([cells, np.ones(len(cells), "f")])
        factors = np.vstack([-2 * cells.T, extended[:, -1], np.square(cells).sum(axis=1) + 1])
        medians, ones = probabilities @ cells, np.ones(len(probabilities), "f")
        pulls = np.empty_like(probabilities)
        for _ in range(_MEDIAN_STEPS):
            np.matmul(np.c_[medians, np.square(medians).sum(axis=1), ones], factors, out=pulls)
            np.sqrt(pulls.clip(1, out=pulls), out=pulls)
            sums = np.divide(probabilities, pulls, out=pulls) @ extended
            medians = sums[:, :-1] / sums[:, -1:]
        return sphere.to_points(medians * (self.cell_km / EARTH_KM) + origin)


def find_cells(cells: Points, cell_km: float, points: Points) -> tuple[Numbers, NDArray[np.bool_]]:
    """The cell that is nearest to each point, and whether the point lies on the grid at all."""
    chords, nearest = KDTree(sphere.to_vectors(cells)).query(sphere.to_vectors(points))
    return nearest, chords * EARTH_KM <= cell_km / np.sqrt(2)


def _cells_around(sites: Points, cell_km: float, reach_km: float) -> Points:
    """Cells lie along parallels, and each parallel has as many as fit around the Earth."""
    step, reach = np.degrees([cell_km / EARTH_KM, reach_km / EARTH_KM])
    tree, cells = KDTree(sphere.to_vectors(sites)), []
    for latitude in np.arange(step / 2 - 90, 90, step):
        if np.abs(sites[:, 0] - latitude).min() <= reach:
            count = max(round(360 * np.cos(np.radians(latitude)) / step), 1)
            longitudes = np.linspace(-180, 180, count, endpoint=False)
            parallel = np.column_stack([np.full(count, latitude), longitudes])
            limit = reach_km / EARTH_KM
            chords, _ = tree.query(sphere.to_vectors(parallel), distance_upper_bound=limit)
            cells.append(parallel[np.isfinite(chords)])
    return np.vstack(cells)


def _standardized(values: Scores, axis: int) -> NDArray[np.float32]:
    centred = values - values.mean(axis, keepdims=True)
    return np.asarray(centred / (centred.std(axis, keepdims=True) + 1e-12), np.float32)
