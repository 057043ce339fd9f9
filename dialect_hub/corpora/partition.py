"""Dividing groups of rows into parts, with each dialect at its share in every part."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from dialect_hub.errors import DialectHubError, quoted

_CLOSE_ENOUGH = 0.001
_CANDIDATES = 60
_ROUNDS_A_CELL = 30
_EMPTY_CELL_COST = 10.0


def partition(
    labels: ArrayLike,
    groups: ArrayLike,
    shares: Sequence[float],
    seed: int = 0,
    unit: str = "speaker",
    reach: int | None = None,
) -> NDArray[np.intp]:
    """Give each row the number of a part. A group stays whole, and every part gets every label.

    Groups are dealt out from the largest down, each to the part that it overfills least, so all
    parts get large and small ones. Exchanges then even out what is left. The largest part gets the
    most groups of each label. ``unit`` is what error messages call a group. With ``reach``, a
    label need only be in that many parts.
    """
    label, names = pd.factorize(pd.Series(labels))
    group, distinct = pd.factorize(pd.Series(groups), use_na_sentinel=False)
    cells = np.bincount(group * len(names) + label, minlength=len(distinct) * len(names))
    sizes = cells.reshape(len(distinct), len(names)) / np.bincount(label)
    reach = reach or len(shares)
    if (scarce := (available := (sizes > 0).sum(axis=0)) < reach).any():
        counts = ", ".join(
            f"{n!r} has {c}" for n, c in zip(names[scarce][:8], available[scarce], strict=False)
        )
        raise DialectHubError(
            f"To stand in {reach} parts with no {unit} in two, a dialect needs at least "
            f"{reach} of them, but {counts}."
        )
    targets, random = np.divide(shares, sum(shares)), np.random.default_rng(seed)
    part = _assign_greedily(sizes, targets, random)
    held = _rebalance(sizes, part, targets, random)
    _favour_largest_part(sizes, part, targets)
    if (absent := (held > 1e-12).sum(axis=0) < reach).any():
        raise DialectHubError(
            f"No way was found to put {quoted(np.asarray(names)[absent])} into {reach} parts "
            f"with no {unit} in two."
        )
    return part[group]


def _assign_greedily(
    sizes: NDArray[np.float64], targets: NDArray[np.float64], random: np.random.Generator
) -> NDArray[np.intp]:
    part, held = np.empty(len(sizes), np.intp), np.zeros((len(targets), sizes.shape[1]))
    # The jitter lets another seed give another split, and not only other ties.
    for group in np.argsort(-sizes.sum(axis=1) * random.lognormal(0, 0.3, len(sizes))):
        part[group] = ((held + sizes[group]) @ sizes[group] / targets).argmin()
        held[part[group]] += sizes[group]
    return part


def _favour_largest_part(
    sizes: NDArray[np.float64], part: NDArray[np.intp], targets: NDArray[np.float64]
) -> None:
    """Move small groups to the largest part until it has the most, and over half if it is due.

    By rows alone, two talkative speakers can fill the training part. No part loses a label.
    """
    largest, present = targets.argmax(), sizes > 0
    if (targets == targets[largest]).sum() > 1:
        return
    counts = np.array([present[part == number].sum(axis=0) for number in range(len(targets))])
    for label in range(sizes.shape[1]):
        while True:
            others = np.delete(counts[:, label], largest)
            rival = others.sum() if targets[largest] > 0.5 else others.max()
            spare = ~(present & (counts[part] < 2)).any(axis=1)
            movable = np.flatnonzero(present[:, label] & (part != largest) & spare)
            if counts[largest, label] > rival or not len(movable):
                break
            group = min(movable, key=lambda one: (-counts[part[one], label], sizes[one].sum()))
            counts[part[group]] -= present[group]
            counts[largest] += present[group]
            part[group] = largest


def _rebalance(
    sizes: NDArray[np.float64],
    part: NDArray[np.intp],
    targets: NDArray[np.float64],
    random: np.random.Generator,
) -> NDArray[np.float64]:
    """Move and swap groups in ``part`` while that helps. Returns the parts' shares of labels."""
    held = np.array([sizes[part == number].sum(axis=0) for number in range(len(targets))])
    nothing = np.zeros((1, sizes.shape[1]))

    def cost(shares: NDArray[np.float64], number: int) -> Any:
        return (np.square(shares - targets[number]) + _EMPTY_CELL_COST * (shares < 1e-12)).sum(-1)

    def candidates(number: int, label: int) -> NDArray[np.intp]:
        members = np.flatnonzero((part == number) & (sizes[:, label] > 0))
        return random.permutation(members)[:_CANDIDATES]

    for _ in range(_ROUNDS_A_CELL):
        improved = False
        uneven = (abs(held - targets[:, None]) > _CLOSE_ENOUGH) | (held < 1e-12)
        for one, label in np.argwhere(uneven):
            for other in set(range(len(targets))) - {one}:
                gives, takes = candidates(one, label), candidates(other, label)
                gained, lost = (np.vstack([sizes[groups], nothing]) for groups in (takes, gives))
                change = gained - lost[:, None]
                costs = cost(held[one] + change, one) + cost(held[other] - change, other)
                give, take = np.unravel_index(costs.argmin(), costs.shape)
                if costs[give, take] < costs[-1, -1] - 1e-12:
                    part[gives[give : give + 1]], part[takes[take : take + 1]] = other, one
                    held[one] += change[give, take]
                    held[other] -= change[give, take]
                    improved = True
        if not improved:
            break
    return held
