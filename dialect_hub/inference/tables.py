"""Many decisions at once, as a table. Only a few blocks of statistics are held at a time."""

import itertools
from collections.abc import Callable

import numpy as np
import pandas as pd

from dialect_hub.corpora.speakers import Numbers
from dialect_hub.errors import UnknownSymbolsError
from dialect_hub.features.base import is_empty
from dialect_hub.inference.decisions import (
    MIN_PHONES,
    NO_SPEECH,
    ORIGIN,
    UNFAMILIAR,
    Decider,
    heard_phones,
)
from dialect_hub.parallel import in_threads
from dialect_hub.systems.adaptation import count_batch, self_train
from dialect_hub.systems.base import Statistics, System
from dialect_hub.systems.blocks import BLOCK_ROWS, stack_rows
from dialect_hub.systems.joining import join_matrix
from dialect_hub.systems.location import LocationSystem

UNKNOWN_SYMBOLS = "unreadable: not in the model's letters"
NO_AUDIO = "unreadable: the audio is missing or damaged"


def dialect_table(decider: Decider, pieces: pd.DataFrame, count: int, adapt: bool) -> pd.DataFrame:
    """``count`` decisions, each on the pieces that have its number as their origin."""
    dialects = decider.dialects
    names = [f"p_{dialect}" for dialect in dialects]
    table = _decide_all(decider.system, pieces, count, names, decider.probabilities)
    heard = table[names[0]].notna().to_numpy()
    probabilities = table[names].to_numpy()[heard]
    if adapt and heard.any():
        join = join_matrix(pieces[ORIGIN].to_numpy(), count)[np.flatnonzero(heard)]
        counts = count_batch(pieces[decider.system.columns_])
        table.loc[heard, names] = probabilities = self_train(probabilities, join @ counts)
    reasons, best = table.pop("reason").to_numpy(object, copy=True), np.full(count, -1)
    reasons[heard] = decider.reasons(reasons[heard] == UNFAMILIAR, probabilities)
    best[heard] = np.where(pd.isna(reasons[heard]), probabilities.argmax(axis=1), -1)
    answers = {
        "predicted_dialect": pd.array(dialects, "str").take(best, allow_fill=True),
        "probability": table.max(axis=1),
        "reason": pd.array(reasons, "str"),
    }
    return pd.DataFrame(answers).join(table)


def location_table(
    system: LocationSystem, pieces: pd.DataFrame, count: int, places: list[str]
) -> pd.DataFrame:
    """The same for a location system, whose sites have the names in ``places``."""

    def locate(statistics: Statistics) -> np.ndarray:
        found = system.locate(statistics)
        chances = found.probabilities
        sizes, sites = found.areas_km2.round(), chances.argmax(axis=1)
        return np.column_stack([found.points.round(2), sizes, sites, chances.max(axis=1)])

    names = ["predicted_latitude", "predicted_longitude", "region_km2", "predicted_place"]
    names.append("probability")
    table = _decide_all(system, pieces, count, names, locate)
    table.loc[table["reason"].notna(), names] = np.nan
    sites = table["predicted_place"].fillna(-1).to_numpy(np.intp)
    return table.assign(predicted_place=pd.array(places, "str").take(sites, allow_fill=True))


def _decide_all(
    system: System,
    pieces: pd.DataFrame,
    count: int,
    names: list[str],
    measure: Callable[[Statistics], np.ndarray],
) -> pd.DataFrame:
    """What ``measure`` gives for each decision that has speech, and the reason for any refusal."""
    values, reasons = np.full((count, len(names)), np.nan), np.full(count, NO_AUDIO, object)
    origins = pieces[ORIGIN].to_numpy()
    order = np.argsort(origins, kind="stable")
    enough = np.bincount(origins, heard_phones(pieces), count) >= MIN_PHONES

    def decide(block: Numbers) -> None:
        own, numbers = np.unique(origins[block], return_inverse=True)
        statistics = _joined(system, pieces.iloc[block], numbers)
        heard = (system.amounts(statistics) > 0) & enough[own]
        reasons[own] = NO_SPEECH
        if heard.any():
            statistics = statistics if heard.all() else statistics[np.flatnonzero(heard)]
            values[own[heard]] = measure(statistics)
            reasons[own[heard]] = np.where(system.unfamiliar(statistics), UNFAMILIAR, None)  # type: ignore[call-overload]

    firsts = np.flatnonzero(np.diff(origins[order], prepend=-1))
    starts = firsts[np.diff(firsts // (BLOCK_ROWS // 2), prepend=-1) > 0]
    in_threads(decide, [order[slice(*ends)] for ends in itertools.pairwise([*starts, len(order)])])
    if len(pieces) and system.columns_[0] in ("phones", "text"):
        written = np.bincount(origins, ~is_empty(pieces[system.columns_[0]]), count) > 0
        reasons[written & enough & (reasons == NO_SPEECH)] = UNKNOWN_SYMBOLS
    return pd.DataFrame(values, columns=names).assign(reason=pd.array(reasons, "str"))


def _joined(system: System, rows: pd.DataFrame, numbers: Numbers) -> Statistics:
    """The summed statistics for each of some sorted numbers."""
    if (count := numbers[-1] + 1) == len(rows):
        return _statistics(system, rows)
    blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(rows), BLOCK_ROWS)]
    parts = (join_matrix(numbers[at], count) @ _statistics(system, rows.iloc[at]) for at in blocks)
    return sum(parts, next(parts))


def _statistics(system: System, rows: pd.DataFrame) -> Statistics:
    """Rows in unknown symbols have no statistics, and do not hold up their neighbours."""
    try:
        return system.statistics(rows)
    except UnknownSymbolsError:
        if len(rows) == 1:
            texts = [name for name in system.columns_ if rows[name].dtype == "str"]
            return system.statistics(rows.assign(**dict.fromkeys(texts, "")))
        halves = rows.iloc[: len(rows) // 2], rows.iloc[len(rows) // 2 :]
        return stack_rows([_statistics(system, half) for half in halves])
