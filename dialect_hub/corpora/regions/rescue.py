"""Guessing the region of a postal code that no labelled row has.

Each method returns its guesses, and its guess for each known code when that code is hidden.
"""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

# The approximation that ZHAW's SwissGPC uses.
REGION_OF_CANTON = {
    canton: region
    for region, cantons in {
        "Basel": "BS BL",
        "Bern": "BE FR SO JU",
        "Graubünden": "GR",
        "Innerschweiz": "LU UR SZ OW NW ZG GL",
        "Ostschweiz": "SG TG SH AR AI",
        "Wallis": "VS",
        "Zürich": "ZH AG",
    }.items()
    for canton in cantons.split()
}
_NEIGHBOURS = 3
_FARTHEST_KM = 30
_EARTH_RADIUS_KM = 6371

Regions = dict[str, str]


def by_canton(known: Regions, wanted: list[str], cantons: Regions) -> tuple[Regions, Regions]:
    """The region of most labelled codes in the canton; on a tie or with none, the fixed table's."""
    votes = Counter((cantons[code], region) for code, region in known.items() if code in cantons)
    regions = sorted(set(known.values()))

    def guess(code: str) -> str | None:
        canton = cantons.get(code, "")
        score = {
            region: votes[canton, region]
            - (known.get(code) == region)
            + 0.5 * (REGION_OF_CANTON.get(canton) == region)
            for region in regions
        }
        best = [region for region in regions if score[region] == max(score.values()) > 0]
        return best[0] if len(best) == 1 else None

    guesses = {code: region for code in [*wanted, *known] if (region := guess(code))}
    return _divide(guesses, known)


def by_nearest(known: Regions, wanted: list[str], places: pd.DataFrame) -> tuple[Regions, Regions]:
    """A vote of the three nearest labelled codes within 30 km, weighted by closeness."""
    places = places.dropna(subset=["latitude", "longitude"])
    latitude, longitude = np.radians(places[["latitude", "longitude"]].to_numpy(float)).T
    radius = np.cos(latitude)
    sphere = [radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]
    points = dict(zip(places.index, _EARTH_RADIUS_KM * np.transpose(sphere), strict=True))
    anchors = [code for code in known if code in points]
    tree = KDTree(np.reshape([points[code] for code in anchors], (-1, 3)))
    guesses = {}
    for code in [code for code in wanted if code in points] + anchors:
        kms, indices = tree.query(points[code], _NEIGHBOURS + 1, distance_upper_bound=_FARTHEST_KM)
        found = [(km, anchors[i]) for km, i in zip(kms, indices, strict=True) if np.isfinite(km)]
        others = [(km, known[neighbour]) for km, neighbour in found if neighbour != code]
        votes: dict[str, float] = {}
        for km, region in others[:_NEIGHBOURS]:
            votes[region] = votes.get(region, 0) + 1 / (km + 1)
        if votes:
            guesses[code] = max(votes, key=votes.__getitem__)
    return _divide(guesses, known)


def _divide(guesses: Regions, known: Regions) -> tuple[Regions, Regions]:
    hidden = {code: region for code, region in guesses.items() if code in known}
    return {code: region for code, region in guesses.items() if code not in known}, hidden
