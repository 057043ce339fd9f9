import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from builders import phone_rows
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from dialect_hub import DialectHubError
from dialect_hub.systems import NGramSystem, make_system, trie
from dialect_hub.systems.joining import chunk_numbers
from dialect_hub.systems.ngram.counting import count_ngrams
from dialect_hub.systems.tokens import tokenize

LINES = st.lists(
    st.lists(st.sampled_from(["a", "E", "tʃ", "t", "ʃ", "|", ""]), max_size=9).map(" ".join),
    max_size=6,
)


def naive_ngrams(line, unit, lengths, within_words=False):
    boundary = "|" if unit == "phones" else " "
    tokens = [boundary]
    for token in [*(line.split() if unit == "phones" else line), boundary]:
        if not token == boundary == tokens[-1]:
            tokens.append(token)
    found = [
        tuple(tokens[i : i + n])
        for n in lengths
        for i in range(len(tokens) - n + 1)
        if len(tokens) > 1
    ]
    return [ngram for ngram in found if not (within_words and boundary in ngram[1:-1])]


@given(
    LINES,
    LINES,
    st.sampled_from(["phones", "characters"]),
    st.sets(st.integers(1, 5), min_size=1),
    st.booleans(),
    st.integers(1, 2),
)
def test_counts_match_a_loop(train, test, unit, lengths, within_words, min_count):
    tokens = tokenize(pd.Series(train, dtype="str"), unit)
    levels, _ = trie.learn_keys(tokens, max(lengths), min_count, within_words)
    spelled = trie.spell(levels, tokens.symbols)
    names = [ngram for length in sorted(lengths) for ngram in spelled[length - 1]]
    seen = Counter(
        ngram for line in train for ngram in naive_ngrams(line, unit, lengths, within_words)
    )
    assert set(names) == {ngram for ngram, count in seen.items() if count >= min_count}
    counts = count_ngrams(
        tokenize(pd.Series(test, dtype="str"), unit, tokens.symbols), levels, lengths, within_words
    )
    for line, row in zip(test, counts.toarray(), strict=True):
        expected = Counter(naive_ngrams(line, unit, lengths, within_words))
        assert list(row) == [expected[name] for name in names]


@given(st.lists(st.integers(0, 3), min_size=1), st.integers(1, 4), st.booleans())
def test_only_one_speakers_rows_are_joined(speakers, size, keep_rest):
    numbers = chunk_numbers(np.array(speakers), size, keep_rest)
    expected = []
    for speaker in sorted(set(speakers)):
        own = [n for n, other in enumerate(speakers) if other == speaker]
        expected += [
            run
            for i in range(0, len(own), size)
            if len(run := own[i : i + size]) == size or keep_rest
        ]
    assert [list(np.flatnonzero(numbers == n)) for n in range(numbers.max() + 1)] == expected


@pytest.mark.parametrize("dialects", [2, 3])
@pytest.mark.parametrize("tfidf", [True, False])
def test_the_thesis_preset_equals_scikit_learns_pipeline(dialects, tfidf):
    train, test = phone_rows(dialects, rows=16), phone_rows(dialects, seed=1)
    ours = make_system("thesis", {"tfidf": tfidf, "intercept": tfidf, "options.tol": 1e-6}).fit(
        train, train["dialect"]
    )
    vectorizer = TfidfVectorizer(
        use_idf=tfidf,
        analyzer=lambda lines: [g for line in lines for g in naive_ngrams(line, "phones", (3, 4))],
    )
    joined = vectorizer.fit_transform(train["phones"].to_numpy().reshape(-1, 8))
    theirs = LogisticRegression(C=100, fit_intercept=tfidf, tol=1e-8, max_iter=1000).fit(
        joined, train["dialect"][::8]
    )
    expected = theirs.predict_proba(vectorizer.transform(test[["phones"]].to_numpy()))
    np.testing.assert_allclose(ours.predict_proba(test), expected, atol=0.005)


def test_token_boundaries_and_case_count_but_composition_does_not():
    system = NGramSystem(min_count=1).fit(["tʃ a", "t ʃ a", "S ã"], ["x", "y", "z"])
    assert list(system.predict(["tʃ", "t ʃ", "S", "a\u0303"])) == ["x", "y", "z", "z"]
    assert ("t", "ʃ") in system.vocabulary()


@given(st.lists(st.text("aäàoOö\u0300\u0308 й한", max_size=10), min_size=1, max_size=4))
def test_letters_are_the_characters_without_diacritics_and_doubling(lines):
    tokens = tokenize(pd.Series(lines), "letters", traced=True)
    assert len(tokens.parts) == len(tokens.ids)
    for line, ids in zip(lines, np.split(tokens.ids, tokens.offsets[1:-1]), strict=True):
        bare = re.sub("[\u0300\u0306\u0308]", "", unicodedata.normalize("NFD", line))
        single = re.sub(r"(.)\1+", r"\1", unicodedata.normalize("NFC", f" {bare} "))
        assert "".join(tokens.symbols[ids]) == (single if single.strip() else "")


def test_letters_read_another_transcribers_spelling():
    system = NGramSystem(unit="letters", min_count=1, join=1).fit(["mììuch", "milch"], ["BE", "ZH"])
    probabilities = system.predict_proba(["mììuch", "miuch", "MIUCCH"])
    assert probabilities[0, 0] > 0.7 and (probabilities == probabilities[0]).all()


@pytest.mark.parametrize("name", ["thesis", "prlm"])
def test_a_row_scores_the_same_alone_as_among_many(name):
    rows = phone_rows()
    system = make_system(name).fit(rows, rows["dialect"])
    alone = [system.predict_proba([line])[0] for line in rows["phones"][:5]]
    np.testing.assert_array_equal(alone, system.predict_proba(rows)[:5])


def test_an_ngram_counts_at_its_lowest_confidence():
    rows = pd.DataFrame(
        {
            "phones": ["", "a b | | a", "b a", "a a"],
            "phone_confidences": [[], [0.5, 0.8, 0.9, 0.1, 0.25], None, [np.nan] * 2],
        }
    )
    system = NGramSystem(ngrams=(1, 2), min_count=1).fit(rows, ["x", "x", "y", "y"])
    _, first, second, third = (
        dict(zip(system.vocabulary(), row, strict=True))
        for row in system.statistics(rows).toarray()
    )
    assert [first["a",], first["a", "b"], first["b", "|"], first["|", "a"]] == pytest.approx(
        [0.75, 0.5, 0.8, 0.75]
    )
    assert (second["b", "a"], third["a",]) == (1, 2)


def test_another_alphabet_is_refused():
    rows = phone_rows()
    with pytest.raises(DialectHubError, match="unknown to the model"):
        NGramSystem().fit(rows, rows["dialect"]).predict(rows["phones"].str.upper())


@pytest.mark.parametrize("settings", [{"ngrams": 0}, {"join": "many"}, {"colour": 1}, {"C": -1}])
def test_bad_settings_are_named(settings):
    with pytest.raises(DialectHubError, match=next(iter(settings))):
        make_system("ngram", settings).fit(["a b", "b a"], ["x", "y"])
