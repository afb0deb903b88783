"""scikit-learn's tools that number the labels, score probabilities or start processes."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.metrics import average_precision_score, f1_score, get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from handful.core import hosting
from tests.frames import INPUTS, tickets

FRAME = tickets(4, noise=12).sample(frac=1, random_state=0)
X, Y = FRAME.text.to_numpy(object), FRAME.label.to_numpy(object)
TICKS = pd.get_dummies(FRAME.label)[["refund", "crash", "invoice"]].astype(int)
WRAPPERS = {
    "bare": lambda x: x,
    "pipeline": lambda x: make_pipeline(FunctionTransformer(), x),
    "search": lambda x: GridSearchCV(x, {"seed": [0]}, cv=KFold(2)),
    "voting": lambda x: VotingClassifier([("ours", x)], voting="soft"),
}


def fold_by_fold(estimator, y, cv):
    """Each fold's probabilities from a fit that is given the labels themselves."""
    parts = [
        clone(estimator).fit(X[train], y.take(train, axis=0)).predict_proba(X[test])
        for train, test in cv.split(X)
    ]
    return np.concatenate(parts)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("options", [{}, {"descriptions": {"crash": "freeze"}}], ids=str)
def test_cross_validated_probabilities_keep_the_labels_names(new, wrapper, options):
    ours, cv = new("prototype", **options), KFold(3)
    found = cross_val_predict(WRAPPERS[wrapper](ours), X, Y, cv=cv, method="predict_proba")
    assert found == pytest.approx(fold_by_fold(ours, Y, cv))
    nameless = fold_by_fold(new("prototype"), np.unique(Y, return_inverse=True)[1], cv)
    assert found != pytest.approx(nameless, abs=0.01)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_so_do_the_folds_that_joblib_starts_later(new, backend):
    ours, cv = new("prototype"), KFold(12)
    with joblib.parallel_config(backend, n_jobs=2):
        found = cross_val_predict(ours, X, y=Y, cv=cv, method="predict_proba", pre_dispatch=2)
    assert found == pytest.approx(fold_by_fold(ours, Y, cv), abs=1e-4)


def test_so_do_an_indicator_frames_columns(new):
    found = cross_val_predict(new("prototype"), X, TICKS, cv=KFold(3), method="predict_proba")
    assert found == pytest.approx(fold_by_fold(new("prototype"), TICKS, KFold(3)))


def test_options_stay_with_their_own_numbers(new):
    y = np.unique(Y, return_inverse=True)[1] + 1
    ours = new("prototype", descriptions={1: "crash", 2: "invoice"}, label_shares={1: 0.8})
    found = cross_val_predict(ours, X, y, cv=KFold(3), method="predict_proba")
    assert found == pytest.approx(fold_by_fold(ours, y, KFold(3)))


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("wrapper", ["bare", "voting"])
def test_a_fold_that_lacks_a_label_shifts_no_name(new, wrapper):
    crash, others = np.flatnonzero(Y == "crash"), np.flatnonzero(Y != "crash")
    cv, ours = [(others, crash), (np.arange(len(X)), others)], WRAPPERS[wrapper](new("prototype"))
    found = cross_val_predict(ours, X, Y, cv=cv, method="predict_proba")[crash]
    expected = new("prototype").fit(X[others], Y[others]).predict_proba(X[crash])
    assert found == pytest.approx(np.insert(expected, 0, 0, axis=1))


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_a_vote_of_one_gives_its_own_answers(new, voting):
    alone = new("prototype").fit(X, Y)
    vote = VotingClassifier([("ours", new("prototype"))], voting=voting).fit(X, Y)
    [member] = pickle.loads(pickle.dumps(vote)).estimators_
    assert vote.predict(INPUTS).tolist() == alone.predict(INPUTS).tolist()
    assert member.classes_.tolist() == [0, 1, 2]
    assert member.predict_proba(INPUTS) == pytest.approx(alone.predict_proba(INPUTS))
    assert list(member.report_.counts) == ["crash", "invoice", "refund"]
    # Other numbers, which mean something else.
    assert list(member.fit(X, np.arange(len(X)) % 2).report_.counts) == ["0", "1"]


def test_a_label_that_y_lacks_gets_no_column_in_a_vote(new):
    ours = new("prototype", labels=["golf"])
    found = VotingClassifier([("ours", ours)], voting="soft").fit(X, Y).predict_proba(INPUTS)
    expected = np.delete(ours.fit(X, Y).predict_proba(INPUTS), 1, axis=1)
    assert found == pytest.approx(expected / expected.sum(1, keepdims=True))


@pytest.mark.parametrize("method", ["predict_proba", "predict"])
def test_a_stack_learns_from_named_folds(new, method):
    ours, cv = new("prototype"), KFold(3)
    stack = StackingClassifier([("ours", ours)], cv=cv, stack_method=method).fit(X, Y)
    assert list(stack.estimators_[0].report_.counts) == ["crash", "invoice", "refund"]
    folds, codes = fold_by_fold(ours, Y, cv), np.unique(Y, return_inverse=True)[1]
    folds = folds if method == "predict_proba" else folds.argmax(1)[:, None]
    expected = clone(stack.final_estimator_).fit(folds, codes).coef_
    assert stack.final_estimator_.coef_ == pytest.approx(expected, abs=1e-4)


def test_numbers_with_another_meaning_get_no_names(new):
    vote = VotingClassifier([("each", OneVsRestClassifier(new("prototype")))])
    with pytest.warns(UserWarning, match="OneVsRestClassifier may number them again"):
        vote.fit(X, Y)
    assert list(vote.estimators_[0].estimators_[2].report_.counts) == ["0", "1"]


@pytest.mark.parametrize("y", [TICKS.iloc[:, :2], TICKS.to_numpy()[:, :2]], ids=["frame", "array"])
def test_two_indicator_columns_are_scored_as_two_tags(new, y):
    fitted = pickle.loads(pickle.dumps(new("prototype").fit(X[:6], y[:6])))
    chances = fitted.predict_proba(X)
    assert fitted.classes_.tolist() == list(getattr(y, "columns", [0, 1]))
    for name, expected in {
        "roc_auc": roc_auc_score(y, chances),
        "average_precision": average_precision_score(y, chances),
        "f1_micro": f1_score(y, chances >= 0.4, average="micro"),
    }.items():
        assert get_scorer(name)(fitted, X, y) == pytest.approx(expected)
    assert fitted.score(X, y) == np.mean(((chances >= 0.4) == np.asarray(y)).all(1))


def threads_of_a_fit(estimator):
    hosting.usable_cores = lambda: 8
    engines = estimator.fit(X, Y)._fitted._loaded.engines
    return engines._threads, torch.get_num_threads()


def test_joblibs_workers_keep_to_omp_num_threads(new, monkeypatch):
    # As on a machine with more cores than workers, where joblib sets MKL's to each one's share.
    monkeypatch.setenv("MKL_NUM_THREADS", "4")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    work = [joblib.delayed(threads_of_a_fit)(new("prototype"))]
    assert joblib.Parallel(2)(work) == [(1, 1)]


@pytest.mark.parametrize(("limit", "threads"), [("3", 3), ("2,1", 2), ("64", 8), ("", 8), ("0", 8)])
def test_the_limit_only_lowers_the_threads(monkeypatch, limit, threads):
    monkeypatch.setattr(hosting, "usable_cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert hosting._threads() == threads
