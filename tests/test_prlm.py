import itertools
from collections import Counter

import numpy as np
import pytest
from builders import phone_rows
from hypothesis import given
from hypothesis import strategies as st
from nltk.lm import KneserNeyInterpolated
from nltk.util import everygrams

from dialect_hub.systems import PRLMSystem
from dialect_hub.systems.language_models import log_likelihoods
from dialect_hub.systems.tokens import Tokens

LINES = st.lists(
    st.lists(st.sampled_from("abc"), min_size=1, max_size=8).map(" ".join), min_size=2, max_size=8
)


def padded(line):
    return ["|", *line.split(), "|"]


def next_symbol(system, context):
    """Each symbol's probability after some others, from the likelihoods of the longer rows."""
    symbols = system.symbols_.tolist()
    known = [-1] + [symbols.index(symbol) if symbol in symbols else -1 for symbol in context]
    rows = [known, *([*known, symbol] for symbol in range(len(symbols)))]
    tokens = Tokens(
        np.int32(np.concatenate(rows)), np.cumsum([0, *map(len, rows)]), system.symbols_
    )
    totals = log_likelihoods(tokens, system.levels_, system.table_)[0]
    return np.exp(totals[1:] - totals[0])


@given(
    LINES,
    st.integers(1, 4),
    st.sampled_from(["backoff", "kneser-ney"]),
    st.lists(st.sampled_from("abc|z"), max_size=4),
)
def test_distributions_sum_to_one_after_any_context(lines, order, smoothing, context):
    system = PRLMSystem(order=order, smoothing=smoothing).fit(lines, np.arange(len(lines)) % 2)
    probabilities = next_symbol(system, context)
    assert (probabilities > 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, rtol=1e-5)


def test_kneser_ney_equals_nltk():
    rows = phone_rows(2, 2, 12)
    rows["phones"] = rows["phones"].str.replace("|", "a")
    # nltk's lower orders sum to one only if no n-gram stands at the start of lines alone.
    rows["phones"] = rows["phones"].str.replace(r"^(\S+) (.*)", r"\1 \2 | \1", regex=True)
    system = PRLMSystem(smoothing="kneser-ney").fit(rows, rows["dialect"])
    test = phone_rows(2, 1, 2, seed=5)["phones"].str.replace("|", "e")
    scores = system.scores(system.statistics(test))
    for number, (_, own) in enumerate(rows.groupby("dialect")):
        model = KneserNeyInterpolated(3, discount=0.75)
        model.fit(
            [everygrams(padded(line), max_len=3) for line in own["phones"]],
            system.symbols_.tolist(),
        )
        for line, score in zip(map(padded, test), scores[:, number], strict=True):
            expected = [model.score(line[i], line[max(0, i - 2) : i]) for i in range(1, len(line))]
            assert score == pytest.approx(np.log(expected).sum(), rel=1e-5)


@given(LINES)
def test_backoff_equals_the_textbook_recursion(lines):
    system = PRLMSystem().fit(lines, np.arange(len(lines)) % 2)
    symbols = system.symbols_.tolist()
    counts = Counter(gram for line in lines[::2] for gram in everygrams(padded(line), max_len=3))

    def probability(symbol, context):
        seen = {s: counts[*context, s] for s in symbols if counts[*context, s]}
        total = sum(seen.values())
        if not context:
            return (max(seen.get(symbol, 0) - 0.75, 0) + 0.75 * len(seen) / len(symbols)) / total
        if not seen:
            return probability(symbol, context[1:])
        if symbol in seen:
            return (seen[symbol] - 0.75 * (len(seen) < len(symbols))) / total
        rest = sum(probability(s, context[1:]) for s in symbols if s not in seen)
        return 0.75 * len(seen) / total * probability(symbol, context[1:]) / rest

    for context in itertools.product(symbols, repeat=2):
        expected = [probability(symbol, context) for symbol in symbols]
        np.testing.assert_allclose(next_symbol(system, context)[:, 0], expected, rtol=1e-4)
