"""Whatever our own parsers are given, they return a value or raise our error."""

import contextlib
import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from builders import phone_rows
from hypothesis import given
from hypothesis import strategies as st

from dialect_hub import DialectHubError, states
from dialect_hub.cli import options
from dialect_hub.cli.experiments import parse_space
from dialect_hub.corpora.corpus import Corpus
from dialect_hub.corpora.regions.codes import clean_codes
from dialect_hub.corpora.schema import ReadOptions
from dialect_hub.corpora.sources import read_rows
from dialect_hub.evaluation.search import Search
from dialect_hub.evaluation.sweeps.plan import plan_runs
from dialect_hub.systems import make_system
from dialect_hub.systems.tokens import tokenize

NAMES = st.sampled_from("id dialect speaker text phones split start_s end_s channel file x".split())
TYPED = st.text("0123456789-+.,=!e ²٣anfi", max_size=9)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 9) | st.floats() | TYPED | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=5,
)
SETTINGS = st.sampled_from(["C", "ngrams", "join", "tfidf", "unit", "column", "options", "seed"])


def check_rows(path):
    with contextlib.suppress(DialectHubError):
        rows = read_rows(path, ReadOptions())
        assert len(rows) and rows["id"].is_unique


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet"])
@given(noise=st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3)), max_size=4))
def test_damaged_tables(tmp_path_factory, suffix, noise):
    whole, rows = tmp_path_factory.getbasetemp() / f"whole{suffix}", phone_rows(2, 1, 2)
    if not whole.exists():
        write = {".csv": rows.to_csv, ".xlsx": rows.to_excel, ".parquet": rows.to_parquet}
        write.get(suffix, lambda path: rows.to_json(path, orient="records", lines=True))(whole)
    content = bytearray(whole.read_bytes())
    for share, replacement in noise:
        content[int(share * len(content)) : int(share * len(content)) + 1] = replacement
    (damaged := whole.with_stem("damaged")).write_bytes(content)
    check_rows(damaged)


@given(st.lists(st.dictionaries(NAMES, VALUES), max_size=3))
def test_json_lines_of_any_values(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    check_rows(path)


@given(
    st.dictionaries(
        SETTINGS | st.sampled_from(["system", "series", "test_join"]), VALUES, max_size=2
    )
)
def test_sweep_configs(config):
    with contextlib.suppress(DialectHubError):
        assert all(run.test_joins for run in plan_runs(config))


@given(SETTINGS, TYPED)
def test_typed_settings(name, text):
    rows = phone_rows(2, 1, 2)
    with contextlib.suppress(DialectHubError):
        system = make_system("thesis-naive-bayes", options.settings([f"{name}={text}"]))
        assert np.isfinite(system.fit(rows, rows["dialect"]).predict_proba(rows)).all()
    with contextlib.suppress(DialectHubError):
        search = Search(parse_space([f"{name}={text}"], "ngram"), "random", 1, 0)
        assert list(next(search.proposals)) == [name]


@given(TYPED)
def test_typed_numbers_conditions_and_postal_codes(text):
    with contextlib.suppress(DialectHubError):
        assert all(type(number) is int for number in options.numbers(text, "--join"))
    with contextlib.suppress(DialectHubError):
        assert len(Corpus(pd.DataFrame({"a": ["1", "n"]})).select([f"a{text}"]).rows)
    once = clean_codes(pd.Series([text]))
    assert clean_codes(once).equals(once)


@given(
    st.lists(st.text(max_size=12), min_size=1, max_size=4),
    st.sampled_from(["phones", "characters"]),
)
def test_tokens_keep_their_numbers_under_their_own_symbols(lines, unit):
    first = tokenize(pd.Series(lines), unit, traced=True)
    again = tokenize(pd.Series(lines), unit, first.symbols)
    assert first.ids.tolist() == again.ids.tolist()
    assert len(first.parts) == len(first.ids) == first.offsets[-1]


@given(st.integers(0, 80), st.binary(min_size=1, max_size=3))
def test_damaged_phone_states(at, noise):
    packed = states.pack(states.PhoneStates(["a", "ʃ"], np.array([3, 4]), np.eye(2, 8, dtype="f")))
    with contextlib.suppress(DialectHubError):
        found = states.unpack(packed[:at] + noise + packed[at + 2 :])
        assert len(found.tokens) == len(found.frames) == len(found.means)


# A parser that refused everything would pass the tests above. These say what it must accept.
CELL = st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=8).map("x{}".format)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet"])
@given(texts=st.lists(CELL, min_size=1, max_size=4))
def test_a_whole_table_gives_back_every_cell(tmp_path_factory, suffix, texts):
    path, rows = tmp_path_factory.getbasetemp() / f"valid{suffix}", pd.DataFrame({"text": texts})
    write = {".csv": rows.to_csv, ".xlsx": rows.to_excel, ".parquet": rows.to_parquet}
    write.get(suffix, partial(rows.to_json, orient="records", lines=True))(path, index=False)
    assert read_rows(path, ReadOptions())["text"].tolist() == texts


@given(st.lists(st.integers(1, 12), min_size=1, max_size=3, unique=True), st.floats(0.01, 1e3))
def test_valid_numbers_reach_a_system_a_search_and_a_sweep(lengths, C):
    typed = ",".join(map(str, lengths))
    assert options.numbers(typed, "--join") == lengths
    system = make_system("ngram", options.settings([f"ngrams={typed}", f"C={C}"]))
    assert (system.ngrams, system.C) == (tuple(lengths), C)
    search = Search(parse_space([f"join={typed}"], "ngram"), "grid", 1, 0)
    assert [trial["join"] for trial in search.proposals] == lengths
    assert [run.system.join for run in plan_runs({"train_join": lengths})] == lengths


@given(st.lists(st.integers(0, 3), min_size=1))
def test_a_valid_condition_keeps_the_rows_that_meet_it(values):
    kept = Corpus(pd.DataFrame({"a": values})).select([f"a={values[0]}"]).rows
    assert kept.index.tolist() == [n for n, value in enumerate(values) if value == values[0]]


@given(st.integers(1, 5), st.integers(1, 9))
def test_whole_phone_states_come_back_within_their_step(count, width):
    means = np.random.default_rng(count).normal(size=(count, width)).astype("f")
    found = states.unpack(
        states.pack(states.PhoneStates(list("abcde")[:count], np.ones(count), means))
    )
    assert (np.abs(found.means - means) <= means.std(axis=0) / 4 + 0.01).all()
