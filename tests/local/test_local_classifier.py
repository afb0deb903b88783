import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset

from handful.core.errors import InputError
from handful.local import LocalClassifier
from tests.frames import INPUTS, tickets

FRAME = tickets()
LABELS = ("crash", "invoice", "refund")


@pytest.fixture
def make(checkpoint):
    return partial(LocalClassifier, method="prototype", model=checkpoint, device="cpu")


def test_a_table_is_read_by_its_rows_and_not_its_column_names(make):
    data = Dataset.from_pandas(FRAME, preserve_index=False).class_encode_column("label")
    for examples in (FRAME, FRAME.to_numpy(), FRAME.to_records(index=False), data):
        assert make(examples).labels == LABELS
    fitted = make(FRAME)
    for inputs in (FRAME[["text"]], FRAME.text, FRAME[["text"]].to_numpy(), data, data["text"]):
        assert [x.label for x in fitted.predict(inputs)] == FRAME.label.tolist()


@pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
def test_a_missing_value_is_no_label_and_no_text(make, missing):
    with pytest.raises(InputError, match="row 1: the label is missing"):
        make([("rain", "a"), ("snow", missing), ("golf", "b")])
    with pytest.raises(InputError, match="row 1: the text is missing"):
        make(FRAME).predict(["rain", missing])


def test_an_array_of_labels_is_several_and_numpys_numbers_are_numbers(make):
    tagged = make([("rain golf", np.array(["a", "b"])), ("rain", np.array(["a"])), ("w1", [])])
    assert (tagged.labels, tagged.predict("rain golf")[0].labels) == (("a", "b"), ["a", "b"])
    numbered = make(zip(["rain", "golf"], np.arange(2), strict=True), descriptions={1: "tennis"})
    assert numbered.labels == ("0", "1")


def test_it_can_be_pickled_and_copied(make):
    expected = (fitted := make(FRAME, method="leopard")).predict(INPUTS)
    for twin in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted), copy.copy(fitted)):
        assert (twin.predict(INPUTS), twin.quality) == (expected, fitted.quality)


def test_a_model_is_a_checkpoint_or_an_encoder(make, backbone, checkpoint):
    bare, trained = (make(FRAME, model=x).predict("refund w1")[0] for x in (backbone, checkpoint))
    assert bare.label == trained.label == "refund"
    assert bare.scores != trained.scores
    with pytest.raises(InputError, match="not both"):
        make(FRAME, checkpoint=checkpoint)
