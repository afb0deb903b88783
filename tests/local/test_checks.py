"""scikit-learn's own checks. It skips them all for an estimator of text, since their data are
numbers, so here each row of numbers is spelled as a text on its way in."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import validate_data

from handful.local import HandfulClassifier
from tests import tiny

CANNOT_APPLY = {
    "check_n_features_in": "a text has no number of features",
    "check_n_features_in_after_fitting": "a text has no number of features",
    "check_fit1d": "it wants one-dimensional X refused, which a list of texts is",
    "check_fit2d_predict1d": "it wants one-dimensional X refused, which a list of texts is",
    "check_complex_data": "it wants the message that complex features get",
    "check_dtype_object": "it wants objects converted to numbers",
    "check_estimators_empty_data_messages": "it wants the message for rows without features",
    "check_estimator_sparse_tag": "texts do not come in a sparse matrix",
    "check_estimator_sparse_array": "texts do not come in a sparse matrix",
    "check_estimator_sparse_matrix": "texts do not come in a sparse matrix",
    "check_estimators_nan_inf": "it wants a number's message; a missing text has its own test",
    "check_classifiers_multilabel_output_format_decision_function": "there is no such method",
    "check_array_api_input": "texts do not come in a device's arrays",
}


def spelled(rows, ending):
    """Each column has a word for high and one for low, and a number sets how often each is said."""
    highs = rows.astype(float)[:, None, :5] > np.linspace(-2, 2, 10)[:, None]
    words = (highs + 2 * np.arange(highs.shape[2])).reshape(len(rows), -1)
    return [" ".join([*(tiny.FILLER[x] for x in row), ending]) for row in words]


class OnText(HandfulClassifier):
    """`predict` and `score` go by way of `predict_proba`."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = True, False
        return tags

    def fit(self, X, y):
        return super().fit(spelled(validate_data(self, X), "x"), y)

    def predict_proba(self, X):
        # Another unknown word, or examples would be answered from memory and test no learning.
        return super().predict_proba(spelled(validate_data(self, X, reset=False), "y"))


def name_of(check):
    return getattr(check, "func", check).__name__


CHECKS = [check for _, check in estimator_checks_generator(OnText())]


@pytest.mark.parametrize(
    "check", [x for x in CHECKS if name_of(x) not in CANNOT_APPLY], ids=name_of
)
def test_a_check_passes_on_text(check, checkpoint):
    check(clone(OnText(model=str(checkpoint), steps=1, device="cpu")))


def test_most_checks_apply():
    assert len({name_of(x) for x in CHECKS} - CANNOT_APPLY.keys()) > 30
