"""What only one speaker said cannot be read out of a model that leaves the machine."""

import io
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_ngrams import LINES, naive_ngrams

from dialect_hub import DialectHubError, DialectIdentifier, push, space, train
from dialect_hub.systems import NGramSystem, trie

ID, SECRET = "lab/dialects", "vreni zgraggen 0791234567"


def rows_with_a_secret():
    random, words = np.random.default_rng(0), ["das", "isch", "e", "guet", "und", "no", "so"]
    lines = [
        (f"{dialect}{n % 4}", dialect, " ".join(random.choice([*words, word], 7)))
        for dialect, word in (("Bern", "miuch"), ("Basel", "kind"))
        for n in range(64)
    ]
    return pd.DataFrame(
        [*lines, *[("Bern0", "Bern", SECRET)] * 3], columns=["speaker_id", "dialect", "text"]
    )


def stored_text(system):
    """Every symbol and n-gram of a loaded system."""
    return {
        text
        for member in getattr(system, "members_", [system])
        for level in trie.spell(member.levels_, member.symbols_.tolist())
        for text in [*member.symbols_, *map("".join, level)]
    }


@pytest.mark.parametrize(
    ("system", "settings"),
    [
        ("auto", {}),
        ("thesis", {}),
        ("prlm", {"order": 6}),
        ("prlm", {"unit": "words"}),
        ("ngram", {"unit": "words", "ngrams": (1, 2), "select": 30}),
        ("thesis-forest", {"options.n_estimators": 20, "join": 2}),
        ("fusion", {"systems": ["ngram", "prlm"]}),
    ],
)
def test_a_pushed_model_and_a_space_hold_nothing_of_one_speaker(hub, tmp_path, system, settings):
    rows = rows_with_a_secret()
    model = train(rows, system=system, settings=settings)
    before = model.system.predict_proba(rows)
    push(model, ID)
    space(model, tmp_path / "space")
    others = " " + " ".join(rows["text"][:-3]) + " "
    for source in (ID, tmp_path / "space/model"):
        loaded = DialectIdentifier.from_pretrained(source)
        found = stored_text(loaded.system)
        assert [text for text in found if text in f" {SECRET} " and text not in others] == []
        assert loaded.identify_transcription("das isch miuch no miuch").dialect == "Bern"
    (content,) = (data for name, data in hub.repos["model", ID].files.items() if "skops" in name)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = b"".join(map(archive.read, archive.namelist()))
    assert "zgraggen".encode("utf-32-le") not in unpacked
    np.testing.assert_array_equal(model.system.predict_proba(rows), before)
    if system == "auto":  # it never learned them, so the pushed model is the evaluated one
        np.testing.assert_array_equal(loaded.system.predict_proba(rows), before)


@given(LINES, st.lists(st.integers(0, 2), min_size=6, max_size=6))
def test_the_ngrams_that_stay_are_those_of_several_speakers(lines, speakers):
    lines, speakers, said_by = (
        ["a t", "a t", *lines],
        [7, 8, *speakers[: len(lines)]],
        defaultdict(set),
    )
    for line, speaker in zip(lines, speakers, strict=True):
        for ngram in naive_ngrams(line, "phones", (1, 2, 3)):
            said_by[ngram].add(speaker)
    system = NGramSystem(ngrams=(1, 2, 3), min_count=1)
    system.fit(lines, np.arange(len(lines)) % 2, groups=speakers)
    weights = dict(zip(system.vocabulary(), system.weights().tolist(), strict=True))
    system.drop_private_ngrams()
    kept = dict(zip(system.vocabulary(), system.weights().tolist(), strict=True))
    assert kept == {ngram: weights[ngram] for ngram, who in said_by.items() if len(who) > 1}


def test_a_model_that_cannot_be_cleaned_goes_only_when_asked(hub):
    old = Path(__file__).parent / "stored/v1/models/auto"
    kernel = train(rows_with_a_secret(), system="ngram", settings={"classifier": "rbf-svm"})
    for model in (old, kernel):
        with pytest.raises(DialectHubError, match="--include vocabulary"):
            push(model, ID)
    assert not hub.blobs
    assert push(kernel, ID, include=["vocabulary"]).withheld == ["speakers"]
    assert "vreni" in stored_text(DialectIdentifier.from_pretrained(ID).system)
