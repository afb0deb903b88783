import copy
import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from datasets import Dataset
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

from handful.core.errors import CheckpointError, InputError
from handful.local import DataError, HandfulClassifier
from tests import tiny
from tests.deployments import multi_label_definition
from tests.frames import INPUTS, assert_same_answers, tickets

FRAME = tickets()
TAGGED = pd.DataFrame(multi_label_definition()["examples"])
PILE = [x.text for x in tiny.examples(tiny.KEYWORDS[:3], 400, seed=5)]
NAMES = list(tiny.KEYWORDS[:3])


@pytest.mark.parametrize(
    ("name", "options"),
    {
        "leopard": {},
        "grad2task": {"method": "grad2task"},
        "prototype": {"method": "prototype", "label_shares": {"crash": 0.7}},
        "options": {"steps": 2, "seed": 3, "max_tokens": 16, "long_text": "chunk", "clean": True},
        "described": {"labels": ["golf"], "descriptions": {"golf": "tennis"}},
        "sampled": {"texts": PILE},
    }.items(),
)
def test_it_matches_the_service(new, remote, name, options):
    remote.create(f"twin-{name}", FRAME, **options)
    fitted, inputs = new(**options).fit(FRAME.text, FRAME.label), [*INPUTS, FRAME.text[100]]
    assert_same_answers(fitted.predict_frame(inputs), remote.predict_frame(f"twin-{name}", inputs))
    accuracy = remote.report(f"twin-{name}").accuracy.value
    assert fitted.report_.quality.accuracy.value == pytest.approx(accuracy, abs=1e-4)


def test_so_do_names_alone_tags_pairs_and_texts_to_turn_away(new, remote):
    pairs = FRAME.assign(text_pair="w1")
    unwanted = [{"text": "w1 w2", "out_of_scope": True}]
    twins = {
        "names": (new(labels=NAMES).fit(), (), {"labels": NAMES}),
        "pile": (new(labels=NAMES).fit(PILE[::9]), (), {"labels": NAMES, "texts": PILE[::9]}),
        "tags": (new().fit(TAGGED.text, TAGGED.labels), TAGGED, {"multi_label": True}),
        "pairs": (new().fit(pairs[["text", "text_pair"]], pairs.label), pairs, {}),
        "scope": (
            new(out_of_scope=["w1 w2"]).fit(FRAME.text, FRAME.label),
            [*FRAME.to_dict("records"), *unwanted],
            {},
        ),
    }
    for name, (fitted, examples, options) in twins.items():
        remote.create(f"twin-{name}", examples, **options)
        expected = remote.predict_frame(f"twin-{name}", INPUTS)
        assert_same_answers(fitted.predict_frame(INPUTS), expected)


def test_scikit_learns_tools_take_it(new):
    frame = tickets(6)
    steps = make_pipeline(FunctionTransformer(lambda rows: rows.text.str.lower()), new("prototype"))
    assert cross_val_score(steps, frame, frame.label, cv=3).mean() > 0.8
    search = GridSearchCV(new(), {"steps": np.arange(2)}, cv=2, scoring="neg_log_loss")
    search.set_params(error_score="raise").fit(frame[["text"]], frame.label)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.predict(["refund refund"]).tolist() == ["refund"]
    assert not hasattr(clone(search.best_estimator_), "classes_")


@pytest.mark.parametrize(
    "labels",
    [np.array([10, 2, 33], np.int16), np.array([True, False, False]), np.array([2.0, 10.0, 1.0])],
    ids=str,
)
def test_labels_keep_their_type_and_their_order(new, labels, tmp_path):
    y = labels[[NAMES.index(x) for x in FRAME.label]]
    new("prototype", label_shares={labels[0]: 0.4}).fit(FRAME.text, y).save(tmp_path)
    fitted = HandfulClassifier.load(tmp_path)
    np.testing.assert_array_equal(fitted.classes_, np.unique(y), strict=True)
    np.testing.assert_array_equal(fitted.predict(FRAME.text), y, strict=True)
    assert (fitted.classes_[fitted.predict_proba(FRAME.text).argmax(1)] == y).all()
    found = fitted.predict_frame(FRAME.text)
    assert found.label.to_dict() == dict(zip(FRAME.index, y, strict=True))


def test_several_labels_come_back_as_they_were_given(new):
    matrix = (binarizer := MultiLabelBinarizer()).fit_transform(TAGGED.labels)
    lists = new("prototype").fit(TAGGED.text, TAGGED.labels)
    assert lists.predict(TAGGED.text).tolist() == [sorted(x) for x in TAGGED.labels]
    assert cross_val_score(lists, TAGGED.text, TAGGED.labels, cv=KFold(2)).mean() > 0.5
    backwards = pd.DataFrame(matrix, columns=binarizer.classes_).iloc[:, ::-1]
    for y, labels, order in (
        (matrix, binarizer.classes_, 1),
        (sparse.csr_matrix(matrix), binarizer.classes_, 1),
        (backwards, None, -1),
    ):
        fitted = new("prototype", labels=labels).fit(TAGGED.text, y)
        np.testing.assert_array_equal(fitted.predict(TAGGED.text), matrix[:, ::order])
        assert fitted.predict_proba(INPUTS)[:, ::order] == pytest.approx(
            lists.predict_proba(INPUTS)
        )
    found = cross_val_predict(new("prototype"), TAGGED.text, matrix, cv=2, method="predict_proba")
    assert found.shape == matrix.shape


def test_frames_arrays_and_data_sets_are_read_alike(new):
    data, expected = Dataset.from_pandas(FRAME), new("prototype").fit(FRAME.text, FRAME.label)
    for X, y in (
        (FRAME[["text"]], FRAME[["label"]]),
        (FRAME[["text"]].to_numpy(), FRAME.label.astype("category")),
        (data["text"], data["label"]),
        (iter(FRAME.text), iter(FRAME.label)),
    ):
        found = new("prototype").fit(X, y).predict_proba(pd.DataFrame({"body": INPUTS}))
        np.testing.assert_array_equal(found, expected.predict_proba(INPUTS))
    assert expected.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [np.nan, *FRAME.label[1:]], "y, row 0: the label is missing"),
        ({}, [1, *FRAME.label[1:]], "mix strings and numbers"),
        ({}, FRAME.label[1:], "12 texts, but y has 11"),
        ({}, np.arange(24).reshape(12, 2), "indicator matrix"),
        ({"multi_label": False}, [[x] for x in FRAME.label], "multi_label is False"),
        ({"method": "setfit"}, FRAME.label, "method: "),
        ({"method": "prototype", "steps": 1}, FRAME.label, "only leopard"),
        ({"model": "typo"}, FRAME.label, "model: 'typo' is not default"),
        ({"descriptions": {"gulf": "a"}}, FRAME.label, "gulf"),
        ({"label_shares": {"gulf": 1}}, FRAME.label, "gulf"),
        ({"min_confidence": 80}, FRAME.label, "min_confidence"),
        ({"long_text": "reject"}, FRAME.label, r"inputs\[5\]: longer than 64"),
    ],
)
def test_a_fault_is_named(new, options, y, message):
    with pytest.raises(DataError, match=message):
        new(**options).fit(FRAME.text, y).predict(INPUTS)


def test_a_missing_text_is_named(new):
    with pytest.raises(DataError, match="X, row 1: the text is missing"):
        new().fit(["rain", np.nan], ["a", "b"])


def test_thresholds_need_no_new_fit(new):
    fitted = new("prototype", min_in_scope=0).fit(FRAME.text, FRAME.label)
    assert fitted.predict_frame(["w1"]).abstain.isna().all()
    assert fitted.set_params(min_confidence=1).predict_frame(["w1"]).abstain[0] == "low_confidence"


def test_every_copy_gives_the_same_answers_and_holds_no_backbone(new, backbone, tmp_path):
    fitted = new(texts=PILE[::9], labels=["golf"], out_of_scope=["w9"], min_confidence=0.9)
    expected = fitted.fit(FRAME.text, FRAME.label).predict_frame(INPUTS)
    fitted.save(tmp_path / "saved")
    joblib.dump(fitted, tmp_path / "joblib")
    loaded = HandfulClassifier.load(tmp_path / "saved")
    refitted = clone(loaded).fit(FRAME.text, FRAME.label)
    copies = copy.deepcopy(fitted), pickle.loads(pickled := pickle.dumps(fitted))
    for twin in (loaded, refitted, joblib.load(tmp_path / "joblib"), *copies):
        assert_same_answers(twin.predict_frame(INPUTS), expected)
    assert {x.suffix for x in (tmp_path / "saved").rglob("*.*")} == {".json", ".safetensors"}
    assert b"torch" not in pickled
    assert b"word_embeddings" in (backbone / "model.safetensors").read_bytes()
    assert b"word_embeddings" not in pickled


def test_a_folder_that_is_not_whole_is_refused(new, checkpoint, tmp_path):
    fitted = new("prototype").fit(FRAME.text, FRAME.label)
    with pytest.raises(InputError, match="holds something else"):
        fitted.save(checkpoint)
    with pytest.raises(CheckpointError, match="not a saved classifier"):
        HandfulClassifier.load(checkpoint)
    for file, content, message in (
        ("classifier.json", json.dumps({"format_version": 99}), "Upgrade Handful"),
        ("classifier.json", "[", "damaged"),
        ("weights.safetensors", "", "damaged"),
        ("checkpoint/checkpoint.json", "{}", "Copy the whole folder"),
    ):
        fitted.save(tmp_path)
        (tmp_path / file).write_text(content)
        with pytest.raises(CheckpointError, match=message):
            HandfulClassifier.load(tmp_path)


def test_the_report_shows_labels_as_text(new):
    report = new("prototype").fit(FRAME.text, FRAME.label.replace("crash", "<img src=x>")).report_
    assert "<td>&lt;img src=x&gt;</td><td>4</td>" in report._repr_html_()
    assert "<img" not in report._repr_html_()
    assert f"{report.quality.accuracy.value:.0%}" in repr(report)
    assert "Untested" in new(labels=NAMES).fit().report_._repr_html_()


def test_only_a_long_fit_shows_a_bar(new, capsys, monkeypatch):
    for seconds, progress, shown in ((600, True, False), (0, False, False), (1e-9, True, True)):
        monkeypatch.setattr("handful.local.progress.QUIET_SECONDS", seconds)
        new(steps=40, progress=progress).fit(FRAME.text, FRAME.label)
        assert ("Fitting" in capsys.readouterr().err) == shown


def test_the_report_says_how_it_learned_and_a_saved_regime_is_checked(new, tmp_path):
    new(steps=2).fit(FRAME.text, FRAME.label).save(tmp_path)
    report = HandfulClassifier.load(tmp_path).report_
    assert (report.regime.adapts, report.regime.steps) == (True, 2)
    assert "in 2 steps." in repr(report)
    manifest = json.loads((file := tmp_path / "classifier.json").read_text())
    for fault in ({"steps": 10**6}, {"rare_labels": ["typo"]}):
        file.write_text(json.dumps(manifest | {"regime": manifest["regime"] | fault}))
        with pytest.raises(CheckpointError, match="regime"):
            HandfulClassifier.load(tmp_path)


def test_lists_that_came_through_a_csv_file_are_lists(new):
    fitted = new(method="prototype").fit(TAGGED.text, TAGGED.labels.map(list).astype(str))
    assert (list(fitted.classes_), fitted.report_.multi_label) == (sorted(NAMES), True)
