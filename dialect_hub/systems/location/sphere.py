"""Points on the Earth, as rows of latitude and longitude in degrees."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

Points = NDArray[np.float64]

COORDINATES = ["latitude", "longitude"]
EARTH_KM = 6371.0


def to_vectors(points: ArrayLike) -> NDArray[np.float64]:
    """Unit vectors from the Earth's centre."""
    latitude, longitude = np.radians(np.asarray(points, float)).T
    across = np.cos(latitude)
    return np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], -1)


def to_points(vectors: ArrayLike) -> Points:
    """Where vectors of any length point to. A sum of unit vectors gives their mean."""
    x, y, z = np.asarray(vectors, float).T
    return np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], -1))


def paired_km(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """The great-circle distance from each point to its partner."""
    return _arc_km(np.linalg.norm(to_vectors(first) - to_vectors(second), axis=-1))


def pairwise_km(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """The great-circle distances between all pairs, of shape (len(first), len(second))."""
    return _arc_km(cdist(to_vectors(first), to_vectors(second)))


def spacing_km(points: Points) -> float:
    """Three in four of two or more distinct points have a neighbour within this distance."""
    return float(np.quantile(np.partition(pairwise_km(points, points), 1)[:, 1], 0.75))


def _arc_km(chords: NDArray[np.float64]) -> NDArray[np.float64]:
    return 2 * EARTH_KM * np.arcsin(np.minimum(chords / 2, 1))
