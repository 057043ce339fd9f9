"""The location system."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import clone

from dialect_hub.corpora.speakers import SPEAKER_COLUMNS, Numbers, connected_groups, group_numbers
from dialect_hub.errors import DialectHubError, InputError
from dialect_hub.systems.base import Scores, Statistics, System, check_setting
from dialect_hub.systems.catalogue import make_system
from dialect_hub.systems.checks import check_array, check_value
from dialect_hub.systems.encoder.system import FRAMES, EncoderSystem
from dialect_hub.systems.inputs import as_rows
from dialect_hub.systems.joining import chunk_numbers, first_rows, join_matrix
from dialect_hub.systems.location.calibration import Calibration, HeldOut
from dialect_hub.systems.location.grid import TERMS, Grid, Locations
from dialect_hub.systems.location.profiles import ProfileSystem
from dialect_hub.systems.location.sites import MAX_SITES, centre_of, pool_sites, round_points
from dialect_hub.systems.location.sphere import COORDINATES, Points, paired_km, spacing_km

PRIVATE_SITE_SPEAKERS = 3
_MIN_SITES = 3
_JOINS, _TRIALS_PER_JOIN = (1, 4, 16, 64, 2**31), 400
_ROWS_AT_ONCE = 64


@dataclass(kw_only=True, eq=False, repr=False)
class LocationSystem(System):
    """Tells where a speaker comes from: a point, the likeliest sites, and a region.

    Training places are pooled into sites, which are the classes of an ordinary system, the member.
    The member's scores are spread over the map. How sharply, and how large a region must be, is
    learned for each amount of speech by training the member again without some of the places.

    Parameters
    ----------
    member
        A system or its name. ``auto`` is ``profiles`` for transcriptions, or else ``encoder``.
    site_speakers
        The fewest speakers in a site. With fewer than three, the model cannot be pushed.
    folds
        How many parts the training places are split into.
    seed
        For those parts, and for the trials that are drawn from them.

    Attributes
    ----------
    sites_ : ndarray of shape (n_sites, 2)
        The latitude and longitude of each class.
    centre_ : ndarray of shape (2,)
        The training speakers' median position, which is the answer to beat.
    """

    name = "location"

    member: str | System = "auto"
    site_speakers: int = PRIVATE_SITE_SPEAKERS
    folds: int = 5
    seed: int = 0

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train. ``y`` has each row's latitude and longitude; by default X's columns do.

        Rows that share a value in ``groups`` are held out together. Only ``speaker_id`` counts
        speakers: the rows of one place that have none may all be one person's.
        """
        check_setting(self, "site_speakers", self.site_speakers >= 1, "at least 1")
        check_setting(self, "folds", self.folds >= 2, "at least 2")
        if sample_weight is not None:
            raise InputError("The location system takes no sample_weight.")
        rows = as_rows(X)
        points = _checked_points(rows, y)
        self.columns_ = self.reads(rows)
        rows = self._check_columns(rows).assign(**dict(zip(COORDINATES, points.T, strict=True)))
        self._fit(rows, place_numbers(rows, groups), _speakers(rows))
        return self

    def locate(self, statistics: Statistics) -> Locations:
        """The answer for each row of statistics, joined or not."""
        grid = Grid(self.sites_)
        parts = [grid.locate(*self._spread(grid, block)) for block in _blocks(statistics)]
        by_row = zip(*(part[:3] for part in parts), strict=True)
        points, probabilities, regions = map(np.concatenate, by_row)
        return parts[0]._replace(points=points, probabilities=probabilities, regions=regions)

    def predict(self, X: Any) -> Points:
        """The latitude and longitude for each utterance alone."""
        return self.locate(self.statistics(X)).points

    def score(self, X: Any, y: ArrayLike | None = None) -> float:
        """Minus the median error in kilometres, so that more is better."""
        return -float(np.median(paired_km(self.predict(X), _checked_points(as_rows(X), y))))

    def reads(self, rows: pd.DataFrame) -> list[str]:
        return self._new_member(rows).reads(rows)

    def amounts(self, statistics: Statistics) -> Scores:
        return self.member_.amounts(statistics)

    def novelty(self, statistics: Statistics) -> Scores:
        return self.member_.novelty(statistics)

    def unfamiliar(self, statistics: Statistics) -> NDArray[np.bool_]:
        return self.member_.unfamiliar(statistics)

    def check_arrays(self) -> None:
        count, _ = check_array(self.sites_, "sites_", len(self.classes_), 2)
        check_array(self.centre_, "centre_", 2)
        distinct = np.array_equal(np.unique(round_points(self.sites_), axis=0), self.sites_)
        check_value(distinct and count <= MAX_SITES and _on_earth(self.sites_).all(), "sites_")
        check_value(isinstance(self.member_, System), "member_")
        check_value(len(self.member_.classes_) == count, "member_")
        check_value(self.member_.columns_ == self.columns_, "member_")
        check_value(set(self.calibration_) == set(Calibration._fields), "calibration_")
        log_amounts, weights, masses = Calibration(**self.calibration_)
        (bands,) = check_array(log_amounts, "log_amounts", None)
        check_array(weights, "weights", bands, TERMS)
        check_array(masses, "masses", bands)
        check_value(bands > 0 and (np.diff(log_amounts) > 0).all(), "log_amounts")

    def drop_private_ngrams(self) -> int:
        if self.site_speakers < PRIVATE_SITE_SPEAKERS:
            raise DialectHubError(
                f"With site_speakers={self.site_speakers}, this model shows where single speakers "
                f"live and how they speak. Train it with {PRIVATE_SITE_SPEAKERS} or more."
            )
        return self.member_.drop_private_ngrams()

    def _fit(self, rows: pd.DataFrame, labels: Numbers, speakers: Numbers) -> None:
        """The labels number the places."""
        if labels.max() + 1 < self.folds:
            raise too_few_places(self.site_speakers)
        self.member_, self.sites_ = self._fit_member(rows, speakers)
        self.classes_ = np.array([f"{north:.2f}, {east:.2f}" for north, east in self.sites_])
        self.centre_ = centre_of(rows[COORDINATES].to_numpy(), speakers)
        from sklearn.model_selection import GroupKFold  # slow to import

        splitter = GroupKFold(self.folds, shuffle=True, random_state=self.seed)
        folds = [
            self._hold_out(rows, speakers, train, test)
            for train, test in splitter.split(labels, groups=labels)
        ]
        self.calibration_ = Calibration.learn(folds)._asdict()

    def _new_member(self, rows: pd.DataFrame) -> System:
        if isinstance(self.member, System):
            return clone(self.member)
        check_setting(self, "member", self.member != self.name, "another system")
        if self.member != "auto":
            return make_system(self.member)
        transcribed = ProfileSystem().reads(rows)[0] in rows
        return ProfileSystem() if transcribed and FRAMES not in rows else EncoderSystem()

    def _fit_member(self, rows: pd.DataFrame, speakers: Numbers) -> tuple[System, Points]:
        labels, sites = pool_sites(rows[COORDINATES].to_numpy(), speakers, self.site_speakers)
        if len(sites) < _MIN_SITES:
            raise too_few_places(self.site_speakers)
        return self._new_member(rows).fit(rows, labels, speakers), sites

    def _hold_out(
        self, rows: pd.DataFrame, speakers: Numbers, train: Numbers, test: Numbers
    ) -> HeldOut:
        """Train without some places, and score short and long runs of their speakers' rows."""
        member, sites = self._fit_member(rows.iloc[train], speakers[train])
        truth, random = rows[COORDINATES].to_numpy()[test], np.random.default_rng(self.seed)
        runs, joins = group_numbers(speakers[test], *truth.T), []
        for size in _JOINS:
            join = join_matrix(chunk_numbers(runs, size, keep_rest=True))
            joins.append(join[random.permutation(join.shape[0])[: _TRIALS_PER_JOIN // self.folds]])
        join = sparse.vstack(joins, format="csr")
        statistics = join @ member.statistics(rows.iloc[test])
        scores, amounts = member.scores(statistics), member.amounts(statistics)
        # Fewer sites lie further apart. Weights learned on their scale would shrink the regions.
        grid = Grid(sites, spacing_km(self.sites_))
        return HeldOut(grid, scores, amounts, truth[first_rows(join)])

    def _spread(self, grid: Grid, statistics: Statistics) -> tuple[Scores, Scores]:
        """Each cell's probability, and the mass of each row's region."""
        weights, masses = Calibration(**self.calibration_).at(self.amounts(statistics))
        return grid.probabilities(self.member_.scores(statistics), weights), masses

    def _statistics(self, rows: pd.DataFrame) -> Statistics:
        return self.member_.statistics(rows)

    def _scores(self, statistics: Statistics) -> Scores:
        grid = Grid(self.sites_)
        shares = [grid.by_site(self._spread(grid, block)[0]) for block in _blocks(statistics)]
        return np.log(np.vstack(shares) + 1e-30)


def place_numbers(rows: pd.DataFrame, groups: ArrayLike | None = None) -> Numbers:
    """Number the rows that are held out together: those that share a voice, a place or a point."""
    links = rows[rows.columns.intersection([*SPEAKER_COLUMNS, "place"])].assign(
        point=group_numbers(*round_points(rows[COORDINATES].to_numpy(float)).T),
        group=None if groups is None else np.asarray(groups),
    )
    return group_numbers(connected_groups(links, list(links.columns)))


def _speakers(rows: pd.DataFrame) -> Numbers:
    ids = pd.factorize(rows["speaker_id"])[0] if "speaker_id" in rows else np.full(len(rows), -1)
    points = group_numbers(*rows[COORDINATES].to_numpy().T)
    return group_numbers(np.where(ids < 0, -1 - points, ids))


def _checked_points(rows: pd.DataFrame, y: ArrayLike | None) -> Points:
    given = pd.DataFrame(rows.reindex(columns=COORDINATES) if y is None else np.asarray(y))
    points = given.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if points.shape != (len(rows), 2) or not len(rows) or not _on_earth(points).all():
        raise InputError("Every row needs a latitude and a longitude, in degrees.")
    return points


def _on_earth(points: Points) -> NDArray[np.bool_]:
    return np.abs(points) <= [90, 180]


def _blocks(statistics: Statistics) -> list[Statistics]:
    starts = range(0, max(statistics.shape[0], 1), _ROWS_AT_ONCE)
    return [statistics[start : start + _ROWS_AT_ONCE] for start in starts]


def too_few_places(site_speakers: int = PRIVATE_SITE_SPEAKERS) -> DialectHubError:
    """The refusal of data that cannot be pooled into sites."""
    return DialectHubError(
        "There are too few places to learn locations from and to hold some out. Give at least "
        f"five places, 5 km or more apart, and {7 * site_speakers} speakers with a speaker_id. "
        "Cross-validation needs that many outside each fold."
    )
