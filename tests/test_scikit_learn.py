"""The systems as scikit-learn estimators: inputs, routing, weights and nested settings."""

import numpy as np
import pytest
import sklearn
from builders import phone_rows
from datasets import Dataset, DatasetDict
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.utils import estimator_checks
from test_systems import SMALL, full_rows
from threadpoolctl import threadpool_info, threadpool_limits

from dialect_hub import DialectHubError, SpeakerFolds, parallel
from dialect_hub.systems import SYSTEMS, FusionSystem, NGramSystem, PRLMSystem, make_system

NOISE = phone_rows(3, 6, 10, lean=0)
CHECKS = (  # the others feed numbers
    "check_estimator_cloneable check_estimator_repr check_no_attributes_set_in_init "
    "check_parameters_default_constructible check_get_params_invariance check_set_params "
    "check_do_not_raise_errors_in_init_or_set_params check_mixin_order check_valid_tag_types "
    "check_estimators_unfitted check_estimator_tags_renamed"
).split()


@pytest.mark.parametrize("name", list(SYSTEMS))
def test_scikit_learns_checks_that_need_no_numeric_input(name):
    for check in CHECKS:
        getattr(estimator_checks, check)(name, SYSTEMS[name]())


@pytest.mark.parametrize(
    "X", [NOISE.to_numpy(), NOISE.to_numpy().tolist(), np.ones((180, 1)), "a b"]
)
def test_what_is_not_a_transcription_is_refused_and_not_read_as_text(X):
    with pytest.raises(ValueError, match="list of transcriptions"):
        PRLMSystem().fit(X, NOISE["dialect"])


def test_records_and_datasets_are_tables_whose_labels_are_not_read():
    expected = cross_val_score(PRLMSystem(), NOISE, NOISE["dialect"], cv=3)
    assert expected.mean() < 0.5
    dataset = Dataset.from_pandas(NOISE)
    for X, y in (
        (NOISE.to_dict("records"), NOISE["dialect"]),
        (dataset["phones"], dataset["dialect"]),
    ):
        assert list(cross_val_score(PRLMSystem(), X, y, cv=3, error_score="raise")) == list(
            expected
        )
    system = PRLMSystem().fit(dataset, dataset["dialect"])
    assert list(system.predict(dataset[:50])) == list(system.predict(NOISE[:50]))


def test_splits_of_a_dataset_and_unordered_sets_are_refused():
    for X in (DatasetDict(train=Dataset.from_pandas(NOISE)), set(NOISE["phones"])):
        with pytest.raises(ValueError, match="list of transcriptions"):
            PRLMSystem().fit(X, NOISE["dialect"])


def test_systems_hash_by_identity_and_a_subclass_may_write_its_own_constructor(monkeypatch):
    monkeypatch.setattr("dialect_hub.systems.base.SYSTEMS", {})

    class Bigrams(PRLMSystem):
        def __init__(self, discount=0.5):
            super().__init__(order=2, discount=discount)

    system = sklearn.clone(Bigrams(0.6)).fit(NOISE, NOISE["dialect"])
    assert (repr(system), len(system.levels_)) == ("Bigrams(discount=0.6)", 2)
    assert repr(NGramSystem(C=2.0)) == "NGramSystem(C=2.0)"
    assert len({kind() for kind in [*SYSTEMS.values()] * 2}) == 2 * len(SYSTEMS)


def test_speaker_folds_need_labels_and_two_folds():
    for count, y in ((3, None), (1, NOISE["dialect"])):
        with pytest.raises(DialectHubError, match="needs the dialects"):
            list(SpeakerFolds(count).split(NOISE, y))


def test_a_continuous_target_is_refused():
    with pytest.raises(DialectHubError, match="continuous"):
        PRLMSystem().fit(NOISE, np.linspace(0, 1, len(NOISE)))


@pytest.mark.parametrize("given", ["table", "dataset", "groups"])
def test_speaker_folds_share_no_speaker_and_test_each_row_once(given):
    X = {"table": NOISE, "dataset": Dataset.from_pandas(NOISE), "groups": list(NOISE["phones"])}
    groups = NOISE["speaker_id"] if given == "groups" else None
    folds = list(SpeakerFolds(3).split(X[given], NOISE["dialect"], groups))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(NOISE)))
    for train, test in folds:
        assert not set(NOISE["speaker_id"][train]) & set(NOISE["speaker_id"][test])
        assert NOISE["dialect"][test].value_counts().tolist() == [20] * 3


def test_groups_reach_fit_by_routing_and_their_absence_is_named():
    rows, options = phone_rows(), {"cv": SpeakerFolds(3), "return_estimator": True}
    lines, labels, groups = (list(rows[name]) for name in ("phones", "dialect", "speaker_id"))
    expected = cross_validate(NGramSystem(), rows, labels, **options)["estimator"]
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_validate(NGramSystem(), lines, labels, params={"groups": groups}, **options)
    np.testing.assert_allclose(routed["estimator"][0].weights(), expected[0].weights())
    with pytest.warns(UserWarning, match="no speakers were given"):
        cross_validate(NGramSystem(), lines, labels, groups=groups, **options)


@pytest.mark.parametrize(
    "system",
    [
        NGramSystem(join=1, tfidf=False, min_count=1, sublinear=False, options={"tol": 1e-7}),
        PRLMSystem(),
    ],
)
def test_a_whole_weight_counts_as_that_many_rows(system):
    rows, weights = phone_rows(), np.arange(180) % 3
    weighted = sklearn.clone(system).fit(rows, rows["dialect"], sample_weight=weights)
    repeated = rows.loc[rows.index.repeat(weights)]
    system.fit(repeated, repeated["dialect"])
    np.testing.assert_allclose(weighted.predict_proba(rows), system.predict_proba(rows), atol=1e-3)


def test_rows_of_little_weight_hardly_count_in_the_default():
    rows = phone_rows(2, 8, 10)
    swapped = np.arange(len(rows)) % 10 < 6
    labels = np.where(swapped, rows["dialect"][::-1], rows["dialect"])
    system = FusionSystem().fit(rows, labels, sample_weight=np.where(swapped, 0.01, 1))
    assert system.score(rows, rows["dialect"]) > 0.8


def test_a_members_settings_can_be_searched():
    rows, fusion = phone_rows(), FusionSystem(systems=[PRLMSystem(), PRLMSystem()], folds=2)
    search = GridSearchCV(
        fusion, {"prlm_2__order": [1, 2]}, cv=SpeakerFolds(2), error_score="raise"
    )
    members = search.fit(rows, rows["dialect"]).best_estimator_.members_
    assert [member.order for member in members] == [3, search.best_params_["prlm_2__order"]]


def test_presets_share_no_estimator_and_blas_gets_its_threads_back():
    fusion, rows = make_system("gmm-backend", {"gmm__components": 4}), full_rows(2, 0)
    assert make_system("gmm-backend").systems[0].components == 256
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        fusion.set_params(systems=[make_system("gmm", SMALL)] * 3).fit(rows, rows["dialect"])
        assert threadpool_info() == before


def test_threads_share_the_cores_with_blas_and_never_raise_a_users_limit(monkeypatch):
    def blas_threads(_):
        return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

    for cores, allowed in ((2, 2), (16, 1)):
        monkeypatch.setattr(parallel, "available_cores", lambda cores=cores: cores)
        with threadpool_limits(allowed, "blas"):
            assert parallel.in_threads(blas_threads, range(2)) == [{1}, {1}]
