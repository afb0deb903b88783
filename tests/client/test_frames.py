import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, List

from handful.client import Client, InvalidError
from handful.client.frames import label_name, read_examples, read_inputs, read_labels
from handful.core.data.tables.table import spell
from tests import tiny

TEXTS = ["one", "two"]
FRAME = pd.DataFrame({"label": [1, 2], "note": "x", "text": TEXTS}, index=[7, 0])
DATA = Dataset.from_dict({"label": [1, 0], "text": TEXTS})
KNOWN = pd.DataFrame([(x.text, x.label) for x in tiny.examples()], columns=["text", "label"])


def cases(**named):
    return pytest.mark.parametrize("given", named.values(), ids=named)


@cases(
    frame=FRAME,
    one_column=FRAME[["text"]],
    another_name=pd.DataFrame({"body": TEXTS}),
    series=FRAME.text,
    categorical=FRAME.text.astype("category"),
    index=pd.Index(TEXTS),
    array=np.array(TEXTS),
    column_vector=FRAME[["text"]].to_numpy(),
    encoded=np.array(TEXTS, dtype="S"),
    data_set=DATA,
    its_column=DATA["text"],
    its_slice=DATA[:2],
    streamed=DATA.to_iterable_dataset(),
    arrow=DATA.data.table,
    records=FRAME[["text", "label"]].to_dict("records"),
    named_tuples=list(FRAME.itertuples()),
    tuple=tuple(TEXTS),
)
def test_inputs_are_read_by_row(given):
    assert read_inputs(given) == [{"text": "one"}, {"text": "two"}]


@cases(
    tuples=[("a", "b")],
    array=np.array([["a", "b"]]),
    frame=pd.DataFrame({"text_pair": ["b"], "text": ["a"]}),
    mapping={"text": "a", "text_pair": "b"},
    row=pd.Series({"text": "a", "text_pair": "b"}),
)
def test_a_pair_is_one_input(given):
    assert read_inputs(given) == [{"text": "a", "text_pair": "b"}]


@cases(
    frame=FRAME,
    floats=FRAME.astype({"label": float}),
    nullable=FRAME.convert_dtypes(),
    categorical=FRAME.astype({"label": "category"}),
    capitals=FRAME.rename(columns=str.title),
    one_other=FRAME[["label", "text"]].rename(columns={"text": "sentence"}),
    unnamed=pd.DataFrame([("one", 1), ("two", 2)]),
    zipped=list(zip(FRAME.text, FRAME.label.to_numpy(), strict=True)),
    array=FRAME[["text", "label"]].to_numpy(),
    structured=FRAME.to_records(),
    named_tuples=list(FRAME.itertuples()),
    columns=FRAME.to_dict("list"),
    data_set=Dataset.from_pandas(FRAME).with_format("numpy"),
    class_names=DATA.cast_column("label", ClassLabel(names=["2", "1"])),
)
def test_examples_are_read_by_row(given):
    assert read_examples(given) == [{"text": "one", "label": "1"}, {"text": "two", "label": "2"}]


@cases(
    array=[("one", np.array(["a", "b"]))],
    set=[("one", {"b", "a"})],
    frame=pd.DataFrame({"text": ["one"], "label": [["a", "b"]]}),
    class_names=Dataset.from_dict({"text": ["one"], "labels": [[1, 0]]}).cast_column(
        "labels", List(ClassLabel(names=["b", "a"]))
    ),
)
def test_several_labels_stay_several(given):
    assert read_examples(given) == [{"text": "one", "labels": ["a", "b"]}]


def test_labels_keep_their_type_and_are_named_as_the_server_names_them():
    given = [np.int64(3), np.float32(2), np.str_("007"), np.True_, 0.5]
    assert [type(x) for x in read_labels(given)] == [int, float, str, bool, float]
    assert [label_name(x) for x in given] == [spell(x) for x in read_labels(given)]
    assert read_labels(FRAME[["label"]]) == read_labels(FRAME[["label"]].to_numpy()) == [1, 2]


@pytest.mark.parametrize("missing", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT])
def test_a_missing_value_is_refused_by_its_row(missing):
    cells = pd.Series(["a", missing], index=[5, 9], dtype=object)
    for read, given, what in [
        (read_inputs, cells, "text"),
        (read_labels, cells, "label"),
        (read_labels, [["a"], ["a", missing]], "label"),
        (read_examples, zip(TEXTS, cells, strict=True), "label"),
        (read_examples, pd.DataFrame({"text": cells, "label": "a"}), "text"),
    ]:
        with pytest.raises(InvalidError, match=f"row 1: the {what} is missing.*dropna"):
            read(given)


@pytest.mark.parametrize(
    ("read", "given", "words"),
    [
        (read_inputs, pd.DataFrame({"title": TEXTS, "body": TEXTS}), "'title', 'body'"),
        (read_inputs, FRAME[["text", "text"]], "share a name"),
        (read_inputs, FRAME.label, "1, not a string"),
        (read_inputs, FRAME.to_numpy(), "3 values"),
        (read_inputs, [{"text": "a", "pair": "b"}], "'pair'"),
        (read_inputs, DatasetDict(train=DATA), "splits: 'train'"),
        (read_examples, pd.DataFrame({"kind": TEXTS, "body": TEXTS}), "named text or label"),
        (read_examples, FRAME.text, "a text and its label"),
        (read_examples, FRAME.to_numpy(), "3 columns"),
        (read_examples, {"one": "a", "two": "b"}, "list of rows"),
        (read_examples, list(zip(TEXTS, np.eye(2), strict=True)), "rows of 0 and 1"),
        (read_labels, FRAME, "choose one"),
        (read_labels, np.array(["2020-01-01"], dtype="datetime64[ns]"), "cannot be a label"),
    ],
)
def test_what_could_be_misread_is_refused(read, given, words):
    with pytest.raises(InvalidError, match=words):
        read(given)


def test_a_data_sets_unlabelled_row_is_not_its_last_class():
    data = Dataset.from_dict({"text": TEXTS, "label": [0, -1]})
    with pytest.raises(InvalidError, match="row 1: the label is missing"):
        read_examples(data.cast_column("label", ClassLabel(names=["a", "b"])))


@pytest.fixture
def client(server):
    with Client(server.url, server.key) as client:
        yield client


def test_from_a_frame_to_a_frame(client):
    created = client.create("framed", KNOWN, method="prototype")
    assert {x.name for x in created.labels} == set(KNOWN.label)
    asked = pd.DataFrame({"text": ["refund w1", "crash w2", "refund w3"]}, index=["z", "a", "z"])
    found, listed = client.predict_frame("framed", asked), client.predict("framed", asked)
    assert list(found.index) == ["z", "a", "z"]
    assert list(found.label) == [x.label for x in listed] == ["refund", "crash", "refund"]
    assert list(found.score_crash) == pytest.approx([x.scores["crash"] for x in listed], abs=1e-4)
    assert client.predict_frame("framed", asked[:0]).label.empty
    assert client.evaluate("framed", KNOWN).tested == client.store_test_set("framed", KNOWN).count
    assert client.suggest("framed", asked, np.int64(1))[0].text in set(asked.text)

    dates = pd.to_datetime(["2024-05-01", None, "2024-05-02"])
    client.add_texts("framed", asked.assign(id=np.arange(3), day=dates, stars=[1, np.nan, 2]))
    stored = {x.id: x.columns for x in client.texts("framed")}
    assert stored["0"] == {"day": "2024-05-01T00:00:00", "stars": 1}
    assert not any(stored["1"].values())
    verdicts = pd.DataFrame({"id": [0, 1], "label": ["refund", None], "skip": [False, True]})
    client.label_texts("framed", verdicts)
    assert [x.id for x in client.texts("framed") if x.skipped] == ["1"]
    assert client.remove_texts("framed", np.array([1.0, 2.0])).texts == 1


def test_numpy_and_pandas_in_options(client):
    numbered = KNOWN.assign(label=KNOWN.label.factorize()[0].astype(float), id=range(len(KNOWN)))
    options = {"method": "prototype", "seed": np.int64(1), "texts": KNOWN[["text"]]}
    shares = pd.Series([2, 1, 1], index=numbered.label.unique())
    created = client.create("numbered", numbered, label_shares=shares, **options)
    assert (created.label_shares, created.texts) == ({"0": 0.5, "1": 0.25, "2": 0.25}, len(KNOWN))
    assert client.update("numbered", min_confidence=np.float32(0.5)).min_confidence == 0.5
    [answer] = client.predict("numbered", "refund", labels=np.array([1.0, 2.0]), explain=np.True_)
    assert set(answer.scores) == {"1", "2"}
    assert "7" in [x.name for x in client.relabel("numbered", np.int64(0), np.int64(7)).labels]
    assert len(client.remove_label("numbered", np.float64(7)).labels) == 3
    with pytest.raises(InvalidError, match="min_confidence: nan"):
        client.update("numbered", min_confidence=np.nan)
    with pytest.raises(InvalidError, match="ids: this is a whole table"):
        client.remove_texts("numbered", numbered[["id"]])


def test_lists_of_labels_make_a_multi_label_classifier(client):
    tagged = KNOWN.assign(label=[np.array([x, "all"]) for x in KNOWN.label])
    created = client.create("tagged-frame", tagged, method="prototype")
    assert (created.multi_label, len(created.labels)) == (True, 4)
    assert "all" in client.predict_frame("tagged-frame", ["refund w1"]).labels[0]
