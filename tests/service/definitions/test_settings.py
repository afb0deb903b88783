"""A definition holds all that a person has set."""

import json

import pytest

from handful.service.definitions import ClassifierChange
from tests import tiny
from tests.deployments import CLASSIFIERS, Deployment, assert_problem, create, definition
from tests.promotions import ok
from tests.teachers import Teacher

QUESTION = {"type": "choice", "instructions": "Which?", "criteria": dict.fromkeys("abc")}
LABELS = list(tiny.KEYWORDS[:3])
CHANGES = {
    "model": "other",
    "method": "grad2task",
    "long_text": "truncate",
    "clean": True,
    "ordered": True,
    "labels": LABELS[::-1],
    "reader": False,
    "question": QUESTION,
    "question_labels": dict(zip("abc", LABELS, strict=True)),
    "label_shares": dict(zip(LABELS, (0.1, 0.7, 0.3), strict=True)),
    "min_confidence": {"crash": 0.7, "*": 0.2},
    "target_precision": 0.8,
    "min_in_scope": 0.1,
    "promote": "unless_worse",
    "log": {"share": 0.5, "texts": True, "keep_days": 7},
    "learn_from_traffic": True,
    "teacher": {"name": "big", "max_disagreement": 0.1, "daily_calls": 5},
}
TABLE = "Body,Desk\n" + "\n".join(f"{x.text},{x.label}" for x in tiny.examples(LABELS, 4))


@pytest.fixture(scope="module")
def api(tmp_path_factory, checkpoint):
    models = dict.fromkeys(("default", "other"), str(checkpoint))
    with Deployment(tmp_path_factory.mktemp("settings"), checkpoint, models=models) as deployment:
        yield deployment.replica(teachers={"big": deployment.enter_context(Teacher()).spec()})


def state(api, url):
    found = api.get(url)
    return found.json(), found.headers["ETag"], ok(api.get("/v1/audit"))


def test_every_option_of_a_change_is_tried_here():
    """A pin names one server's version, so no definition holds it."""
    assert CHANGES.keys() == ClassifierChange.model_fields.keys() - {"version"}


@pytest.mark.parametrize(
    ("rival", "as_file"), [("min_confidence", False), ("target_precision", True)]
)
def test_all_that_was_set_is_exported_applied_and_unset_again(api, rival, as_file):
    url, changes = f"{CLASSIFIERS}/whole", {k: x for k, x in CHANGES.items() if k != rival}
    api.put(url, files={"file": ("t.csv", TABLE)}, data={"method": "prototype"})
    plain = ok(api.get(f"{url}/definition"))
    original, exported = ok(api.patch(url, json=changes)), api.get(f"{url}/definition")
    [audited] = ok(api.get("/v1/audit?action=classifier.changed&limit=1"))["items"]
    assert audited["details"].keys() >= changes.keys()
    request = (
        {"files": {"file": ("d.json", exported.content)}} if as_file else {"json": ok(exported)}
    )

    for _ in range(2):  # To the classifier that it came from, and to a new one.
        before = state(api, url)
        rehearsed = ok(api.put(f"{url}?dry_run=true&prune=true", **request))["changes"]
        assert {name for name, x in rehearsed.items() if x} == {"unchanged"}
        ok(api.put(url, **request))
        ok(api.put(f"{url}?prune=true", **request))
        assert state(api, url) == before
        api.delete(url)
        copy = api.put(url, **request).raise_for_status().json()
        for name in changes.keys() - {"label_shares"}:
            assert copy[name] == original[name], name
        again = ok(api.get(f"{url}/definition"))
        assert again.pop("label_shares") == pytest.approx(original["label_shares"])
        assert json.dumps(again) == json.dumps({k: ok(exported)[k] for k in again})
    assert again["read_columns"] == {"text": ["Body"], "labels": ["Desk"]}

    rehearsed = ok(api.put(f"{url}?dry_run=true", json=plain))["changes"]["settings"]
    ok(api.put(url, json=plain))
    assert rehearsed.keys() == changes.keys() - {"question_labels"}
    assert ok(api.get(f"{url}/definition")) == plain
    api.delete(url)


def test_settings_need_no_build_and_stay_when_they_are_left_out(api):
    url, body = f"{CLASSIFIERS}/kept", definition("kept", method="prototype")
    create(api, body)
    given = {k: CHANGES[k] for k in ("min_confidence", "promote", "log", "teacher")}

    for sent in (body | given, body):
        found = ok(api.put(url, json=sent))
        assert found | given | {"version": 1, "waiting": None} == found
    assert_problem(api.post(CLASSIFIERS, json=body | {"promote": "manual"}), 409)
    found = ok(api.put(url, json=body | {"target_precision": 0.5, "teacher": None}))
    assert (found["target_precision"], found["teacher"], found["version"]) == (0.5, None, 1)


def test_thresholds_that_come_with_a_held_version_wait_for_it(api):
    url = f"{CLASSIFIERS}/held"
    create(api, definition("held", method="prototype", promote="manual", min_confidence=0.2))
    body = definition("held", each=5, method="prototype", min_confidence=0.9)

    for _ in range(2):
        found = ok(api.put(url, json=body))
        assert (found["min_confidence"], found["waiting"]["version"]) == (0.2, 2)
    assert ok(api.get(f"{url}/definition"))["min_confidence"] == 0.9
    assert ok(api.post(f"{url}/promote"))["min_confidence"] == 0.9


def test_the_order_tells_nothing_of_the_history(api):
    rows = [x | {"id": str(n)} for n, x in enumerate(definition()["examples"])]
    texts, found = [{"id": x, "text": x} for x in ("rain", "golf")], []

    for step in (1, -1):
        about = dict([("crash", "a"), ("refund", "b")][::step])
        given = {"examples": rows[::step], "texts": texts[::step], "descriptions": about}
        create(api, {"name": "order", "method": "prototype", **given})
        found.append(api.get(f"{CLASSIFIERS}/order/definition").content)
        api.delete(f"{CLASSIFIERS}/order")

    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"min_confidence": {"golf": 0.5}}, "golf"),
        ({"min_confidence": 0.5, "target_precision": 0.9}, "only one"),
        ({"learn_from_traffic": True}, "needs a `question`"),
        ({"learn_from_traffic": True, "log": None}, "needs a `log`"),
        ({"read_columns": {"txt": ["a"]}}, "read_columns.txt"),
    ],
)
def test_a_dry_run_refuses_what_the_request_would(api, given, words):
    for query in ("?dry_run=true", ""):
        reply = api.put(f"{CLASSIFIERS}/bad{query}", json=definition("bad", **given))
        assert_problem(reply, 422, words)
    assert api.get(f"{CLASSIFIERS}/bad").status_code == 404


def test_learning_from_traffic_turns_the_log_on_for_as_long_as_it_was_kept(api):
    url, asked = (
        f"{CLASSIFIERS}/paused",
        {"question": QUESTION | {"criteria": dict.fromkeys(LABELS)}},
    )
    create(api, asked | {"name": "paused", "method": "prototype", "log": CHANGES["log"]})
    ok(api.patch(url, json={"log": None}))

    found = ok(api.patch(url, json={"learn_from_traffic": True}))

    assert found["log"] == {"share": 1, "texts": True, "keep_days": 7}
