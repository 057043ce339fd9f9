"""The contract that every system keeps."""

import numpy as np
import pandas as pd
import pytest
from builders import packed_frames, phone_rows
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from dialect_hub import DialectHubError, states
from dialect_hub.corpora.speakers import group_numbers
from dialect_hub.storage.values import dump_values, load_values
from dialect_hub.systems import PRESETS, SYSTEMS, make_system
from dialect_hub.systems.base import has_evidence
from dialect_hub.systems.joining import first_rows, join_matrix
from dialect_hub.systems.ngram.classifiers import CLASSIFIERS
from dialect_hub.systems.serialization import pack, unpack

OWN_SYSTEMS = [  # the location system learns from coordinates, and has its own tests
    name
    for name, kind in SYSTEMS.items()
    if kind.__module__.startswith("dialect_hub") and name != "location"
]
SMALL = {"components": 4}
CASES = {
    **{
        name: ("ngram", {"classifier": name, "join": 1 + (name != "xgboost"), "ngrams": (1,)})
        for name in CLASSIFIERS
    },
    "augmented and selected": ("ngram", {"augment": 2, "select": 40, "stable": True, "join": 2}),
    "prlm": ("prlm", {"order": 2}),
    "kneser-ney": ("prlm", {"order": 2, "smoothing": "kneser-ney"}),
    "profiles": ("profiles", {}),
    "phone-states": ("phone-states", {}),
    "phone-states in blocks": ("phone-states", {"block": 25}),
    "encoder": ("encoder", {"codebooks": 1, "clusters": 2}),
    "ubm": ("gmm", {**SMALL, "top": 2, "features": "deltas"}),
    "gmm": ("gmm", {**SMALL, "universal": False}),
    "gmm-prlm": ("gmm-prlm", SMALL),
    "auto": ("auto", {}),
    "fusion": ("fusion", {"systems": ["encoder", "phone-states", "ngram"], "folds": 2}),
    "gaussian": ("fusion", {"systems": ["prlm", make_system("gmm", SMALL)], "backend": "gaussian"}),
}


def full_rows(dialects, seed):
    """Rows whose phones, phone states, cepstra and encoder frames each tell the dialect."""
    rows, random = (
        phone_rows(dialects, 4, 8, first_speaker=10 * seed, lean=4, seed=seed),
        np.random.default_rng(seed),
    )
    numbers = rows["dialect"].str[-1].astype(int)
    packed, cepstra = [], []
    for phones, number in zip(rows["phones"], numbers, strict=True):
        tokens, frames = np.unique(phones.split(), return_counts=True)
        means = (
            random.normal(size=(len(tokens), 8))
            + np.eye(8)[number] * np.where(tokens < "n", 1.5, -1.5)[:, None]
        )
        packed.append(states.pack(states.PhoneStates(list(tokens), frames, means.astype("f"))))
        waves = np.sin(np.arange(120) * 0.3 * (1 + number) + random.uniform(0, 6))[:, None] * (
            -1.0
        ) ** (np.arange(13) * number)
        cepstra.append(3 * waves + random.normal(size=(120, 13)))
    frames = random.normal(np.eye(12)[numbers], size=(2, 15, len(rows), 12)).swapaxes(1, 2)
    clean, copies = ([packed_frames(row) for row in version] for version in frames)
    return rows.assign(
        phone_states=packed,
        cepstra=pd.Series(cepstra),
        encoder_frames=clean,
        augmented_frames=copies,
    )


@pytest.fixture(scope="module", params=[(case, n) for case in CASES for n in (2, 4)], ids=str)
def fitted(request):
    case, dialects = request.param
    train = full_rows(dialects, 0)
    return make_system(*CASES[case]).fit(train, train["dialect"]), train, full_rows(dialects, 1)


def test_every_system_is_a_case():
    assert {make_system(*case).name for case in CASES.values()} == set(OWN_SYSTEMS)


def test_probabilities_sum_to_one_and_joining_helps(fitted):
    system, _, test = fitted
    alone = system.predict_proba(test)
    assert alone.shape == (len(test), test["dialect"].nunique())
    np.testing.assert_allclose(alone.sum(axis=1), 1)
    join = join_matrix(group_numbers(test["speaker_id"]))
    joined = system.classes_[system.probabilities(join @ system.statistics(test)).argmax(axis=1)]
    accuracy = np.mean(joined == test["dialect"].to_numpy()[first_rows(join)])
    assert accuracy >= max(0.85, system.score(test, test["dialect"]))


def test_a_rows_answer_does_not_depend_on_its_company(fitted):
    system, _, test = fitted
    np.testing.assert_allclose(
        system.predict_proba(test[::-7]), system.predict_proba(test)[::-7], atol=1e-5
    )


def test_a_clone_is_unfitted_and_trains_to_the_same_answers(fitted):
    system, train, test = fitted
    twin = clone(system)
    with pytest.raises(NotFittedError):
        twin.predict(test)
    np.testing.assert_allclose(
        twin.fit(train, train["dialect"]).predict_proba(test), system.predict_proba(test), atol=1e-6
    )


def test_saving_and_loading_change_no_probability(fitted, tmp_path):
    system, _, test = fitted
    dump_values(pack(system), tmp_path / "model.skops")
    np.testing.assert_array_equal(
        unpack(load_values(tmp_path / "model.skops"), 2).predict_proba(test),
        system.predict_proba(test),
    )


def test_empty_input(fitted):
    system, train, test = fitted
    assert system.predict_proba(test[:0]).shape == (0, len(system.classes_))
    silent = test[:1].assign(phones="", phone_states=None, cepstra=None, encoder_frames=None)
    assert not has_evidence(system.statistics(silent)).any()
    np.testing.assert_allclose(system.predict_proba(silent), 1 / len(system.classes_))
    with pytest.raises(DialectHubError, match="two dialects"):
        clone(system).fit(train[:0], [])


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_trains(name):
    rows, system = full_rows(2, 0), make_system(name)
    if "n_estimators" in (getattr(system, "options", None) or {}):
        system = make_system(
            name,
            {
                "options.n_estimators": 20,
                "options.reg_alpha" if "xgb" in name else "seed": 0,
                "ngrams": 1,
                "join": 1,
            },
        )
    if name == "gmm-backend":
        system.set_params(systems=[make_system("gmm", SMALL)])
    assert system.fit(rows, rows["dialect"]).score(rows, rows["dialect"]) > 0.7
