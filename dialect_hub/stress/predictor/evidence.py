"""How the lemma families that share a feature stress their syllables."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dialect_hub.stress.predictor.patterns import Floats
from dialect_hub.stress.words import Ints

Evidence = NDArray[np.int8]
SCALE = 127


def count_evidence(
    features: Ints, families: Ints, kinds: Ints, size: int
) -> tuple[Evidence, Evidence]:
    """The evidence for each feature of a template, and for each training syllable.

    A family has one vote on a feature, shared among its syllables that have it. A training
    syllable's evidence leaves its own family out, so that it looks as an unseen word's will.
    """
    span = families.max() + 1
    pair, pairs = pd.factorize(features.astype(np.int64) * span + families)
    cells = np.bincount(kinds * len(pairs) + pair, minlength=(size + 1) * len(pairs))
    own = cells.reshape(size + 1, -1) / np.bincount(pair)
    votes: Floats = np.array([np.bincount(pairs // span, share) for share in own])
    return _summarize(votes), _summarize(votes[:, pairs // span] - own)[pair]


def _summarize(votes: Floats) -> Evidence:
    """How many votes, how many for stress, and for each kind against the first. None gives 0."""
    stressed = votes[1:].sum(axis=0)
    total = stressed + votes[0]
    columns = [total / (total + 1), (stressed - votes[0]) / (total + 1)]
    columns += list((votes[2:] - votes[1]) / (stressed + 1))
    return np.rint(np.stack(columns, axis=1) * SCALE).astype(np.int8)
