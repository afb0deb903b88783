"""Examples as a frame, and an estimator's answers beside a server's."""

import numpy as np
import pandas as pd

from tests import tiny

INPUTS = ["refund w1", "crash invoice w3", "golf", "w1 w2", "", " ".join(tiny.FILLER * 2)]


def tickets(each=4, **options):
    found = tiny.examples(tiny.KEYWORDS[:3], each, **options)
    rows = [{"text": x.text, "label": x.label} for x in found]
    return pd.DataFrame(rows, index=range(100, 100 + len(rows)))


def assert_same_answers(found, expected):
    """Two frames of predictions."""
    numbers = [x for x in found if x.startswith("score_")] + ["confidence", "in_scope"]
    np.testing.assert_allclose(found[numbers], expected[numbers], rtol=0, atol=1e-4)
    for column in found.columns.difference(numbers):
        assert found[column].fillna("").tolist() == expected[column].fillna("").tolist(), column
