import pytest

from handful.service.versions import jobs as scoring
from tests.deployments import (
    Deployment,
    answers,
    assert_problem,
    create,
    definition,
    multi_label_definition,
    uneven_definition,
)
from tests.promotions import LABELS, URL, compare, edit, gated, ok, rows, ruin, store, versions


def predicted_accuracy(client, examples):
    """Each row's F1, from `predict` itself."""
    total = 0
    for row, found in zip(
        examples, answers(client, inputs=[x["text"] for x in examples]), strict=True
    ):
        truth = set(row.get("labels", [row.get("label")]))
        given = set(found.get("labels", [found["label"]]))
        if (away := found["abstain"] == "out_of_scope") or "out_of_scope" in row:
            total += away == ("out_of_scope" in row)
        else:
            total += 2 * len(truth & given) / (len(truth) + len(given)) if truth or given else 1
    return pytest.approx(total / len(examples))


def test_a_test_set_is_stored_paged_and_never_learned_from(client):
    create(client)
    before = answers(client)
    assert ok(client.get(f"{URL}/test-set"))["count"] == 0
    given = [{"id": "odd", "text": "golf", "text_pair": "w1", "out_of_scope": True}, *rows()]
    stored = store(client, given)
    assert (stored["count"], stored["overlap"], stored["job"]) == (61, 0, None)
    assert (stored["items"][0], stored["warnings"]) == (given[0], [])
    first = ok(client.get(f"{URL}/test-set?limit=60"))
    rest = ok(client.get(f"{URL}/test-set?cursor={first['next_cursor']}"))
    assert (first["items"] + rest["items"], rest["next_cursor"]) == (stored["items"], None)
    assert edit(client)["version"] == 2
    assert answers(client) == before
    assert versions(client)[1]["test"] == versions(client)[2]["test"]
    assert versions(client)[2]["test"]["count"] == 61


@pytest.mark.parametrize("multi_label", [False, True])
def test_scores_follow_predict_under_the_shares_and_thresholds(embedded, multi_label):
    client, given = embedded.replica(), [*rows(noise=25), {"text": "golf", "out_of_scope": True}]
    create(client, multi_label_definition() if multi_label else uneven_definition())
    if multi_label:
        given += [{"text": "w1", "labels": []}, {"text": "crash refund", "labels": LABELS[1:]}]
    store(client, given)
    shares, seen = {"invoice": 0.001, "refund": 0.001, "crash": 0.998}, set()
    for change in (
        {"min_in_scope": 0},
        {"label_shares": shares},
        {"min_confidence": 0.95},
        {"min_in_scope": 1},
    ):
        ok(client.patch(URL, json=change))
        seen.add(found := versions(client)[1]["test"]["plain_accuracy"]["value"])
        assert found == predicted_accuracy(client, given)
    assert len(seen) >= 3


def test_overlapping_rows_are_left_out_even_after_their_example_is_removed(embedded):
    client = embedded.replica()
    gated(client, "always")
    example = client.get(f"{URL}/examples").json()["items"][0]
    shouted = {"text": definition()["examples"][-1]["text"].upper(), "label": "crash"}
    ok(client.delete(f"{URL}/examples/{example['id']}"))
    stored = store(client, [*rows(), example, shouted])
    assert (stored["overlap"], "left out" in stored["warnings"][0]) == (1, True)
    assert [x["test"]["count"] for x in versions(client).values()] == [61, 60]
    assert (compare(client)["count"], compare(client)["left_out"]) == (60, 2)
    store(client, [shouted])
    assert versions(client)[2]["test"] is None
    assert_problem(client.get(f"{URL}/comparison"), 409, "none can be counted")


def test_a_comparison_lists_the_rows_that_flipped(client):
    gated(client, "always")
    ruin(client)
    found = compare(client)
    assert (found["a"], found["b"], found["verdict"]) == (1, 2, "worse")
    plain, first = found["plain_accuracy"], found["changed"][0]
    assert plain["difference"]["value"] == pytest.approx((found["fixed"] - found["broken"]) / 60)
    assert plain["a"] == versions(client)[1]["test"]["plain_accuracy"]["value"]
    assert (first["outcome"], first["a"]) == ("broken", first["truth"])
    assert first["b"] == [answers(client, inputs=first["text"])[0]["label"]]
    page = compare(client, limit=5)
    edit(client)
    assert (
        page["changed"] + compare(client, cursor=page["next_cursor"])["changed"] == found["changed"]
    )
    assert [compare(client, a=2, b=b)["verdict"] for b in (1, 3)] == ["better", "unclear"]
    assert_problem(client.get(f"{URL}/comparison?a=9"), 404, "no version 9")


def test_renaming_and_swapping_labels_make_no_version_look_worse(embedded):
    client = embedded.replica()
    gated(client, "always")
    before = versions(client)[1]["test"]
    for old, new in [("crash", "7"), ("refund", "crash"), ("7", "refund")]:
        ok(client.patch(f"{URL}/labels", json={"label": old, "name": new}))
        assert versions(client)[1]["test"] == before
    store(client)  # The same rows again change nothing.
    assert versions(client)[1]["test"] == before
    assert compare(client, a=1)["plain_accuracy"]["b"] > 0.8  # Names steer it a little.


def test_a_merge_passes_the_test_set_and_can_be_undone(embedded):
    client = embedded.replica()
    gated(client)
    before = versions(client)[1]["test"]
    merged = ok(client.patch(f"{URL}/labels", json={"label": "crash", "name": "refund"}))
    assert merged["waiting"] is None
    assert compare(client)["plain_accuracy"]["a"] >= before["plain_accuracy"]["value"]
    listed = ok(client.get(f"{URL}/test-set"))["items"]
    assert {x["label"] for x in listed} == {"invoice", "refund"}
    ok(client.put(URL, json=definition(method="prototype")))
    assert versions(client)[1]["test"] == versions(client)[3]["test"] == before


def test_a_large_test_set_is_scored_behind_the_build(embedded, monkeypatch):
    monkeypatch.setattr(scoring, "QUICK_ROWS", 10)
    client = embedded.replica()
    gated(client, "always")
    assert ruin(client)["version"] == 2
    assert compare(client)["verdict"] == "worse"


def test_a_comparison_waits_for_scores_and_restarts_a_cancelled_job(embedded, checkpoint, redis):
    with Deployment(embedded.folder, checkpoint) as earlier:
        create(earlier.replica())
    client = embedded.replica(redis_url=redis.url)  # It runs no jobs.
    job = ok(client.put(f"{URL}/test-set?wait=0", json={"examples": rows()}))["job"]
    assert versions(client)[1]["test"] is None
    assert_problem(client.get(f"{URL}/comparison?wait=0"), 409, "still being scored")
    assert ok(client.delete(f"/v1/jobs/{job}"))["status"] == "cancelled"
    embedded.worker()
    assert compare(client)["count"] == 60


def test_a_file_is_stored_and_evaluated_like_json(embedded):
    client = embedded.replica()
    gated(client, "always")
    ruin(client)
    table = "said,kind\n" + "".join(f"{x['text']},{x['label']}\n" for x in rows()) + "w1,\n"
    form = {"files": {"file": ("t.csv", table)}, "data": {"label_column": "kind"}}
    stored = ok(client.put(f"{URL}/test-set", **form))
    assert stored["count"] == 60
    assert any("no label" in x for x in stored["warnings"])
    form["data"]["version"] = 1
    found = ok(client.post(f"{URL}/evaluate", **form))
    sent = ok(client.post(f"{URL}/evaluate", json={"examples": rows(), "version": 1}))
    assert found == sent | {key: stored[key] for key in ("warnings", "coded_warnings")}


def test_a_refused_test_set_leaves_the_stored_one(embedded):
    client = embedded.replica(max_test_rows=60)
    create(client)
    assert_problem(client.get(f"{URL}/comparison"), 409, "no test set")
    stored = store(client)
    for examples, words in [
        (rows(each=21), "over the limit of 60"),
        ([], "examples"),
        ([{"text": "w1", "labels": LABELS}], "one label a text"),
        ([{"text": "w1", "label": "crash", "id": "x"}] * 2, "same id"),
    ]:
        assert_problem(client.put(f"{URL}/test-set", json={"examples": examples}), 422, words)
    assert_problem(client.put(f"{URL}/test-set", files={"file": ("t.csv", "")}), 422, "file")
    assert ok(client.get(f"{URL}/test-set")) == stored
    warnings = store(client, rows(["crash", "snow"]))["warnings"]
    assert ["snow" in warnings[0], "refund" in warnings[1], len(warnings)] == [True, True, 3]


@pytest.mark.parametrize("how", ["replaced", "erased", "with its classifier"])
def test_its_texts_leave_the_disk(embedded, how):
    def on_disk():
        files = (embedded.folder / name for name in ("handful.db", "handful.db-wal"))
        return any(b"zebra" in file.read_bytes() for file in files)

    client = embedded.replica()
    create(client)
    store(client, [{"text": "a zebra", "label": "crash"}])
    assert on_disk()
    if how == "replaced":
        store(client)
    else:
        assert client.delete(f"{URL}/test-set" if how == "erased" else URL).status_code == 204
        assert embedded.rows()["StoredTestRow"] == 0
    assert not on_disk()


def test_tenants_with_one_name_have_their_own_test_sets(deployment):
    keys = deployment.key("acme"), deployment.key("other")
    ours, theirs = deployment.replica(), deployment.replica()
    for client, key in zip((ours, theirs), keys, strict=True):
        client.headers.update(key)
        create(client, definition(method="prototype"))
    stored = store(ours)
    assert ok(theirs.get(f"{URL}/test-set"))["items"] == []
    store(theirs, rows(each=1))
    theirs.delete(f"{URL}/test-set")
    assert versions(theirs)[1]["test"] is None
    assert ok(ours.get(f"{URL}/test-set")) == stored
    assert versions(ours)[1]["test"]["count"] == 60
