"""What must hold after every write, whatever came before it."""

from collections import Counter

import pytest
from hypothesis.stateful import RuleBasedStateMachine, invariant
from sqlalchemy import delete

from handful.core.data.paths import parents_of, within
from handful.service.jobs import Job
from tests import tiny
from tests.deployments import CLASSIFIERS, answers, assert_alike, definition
from tests.mixed.ledger import Ledger, labels_in, renamed
from tests.promotions import ok
from tests.servers import eventually

NAME = "mixed"
URL = f"{CLASSIFIERS}/{NAME}"
ANCHORS = definition(labels=tiny.KEYWORDS[:2], each=2)["examples"]
"""No write removes them, so the classifier always has two labels."""


class Checked(RuleBasedStateMachine):
    def __init__(self, deployment, client, receiver):
        super().__init__()
        self.receiver = receiver
        self.deployment, self.database, self.client = deployment, deployment.database, client
        self.ledger, self.multi_label, self.merged = Ledger(), False, False
        self.scale = []
        """The labels from low to high, while they are ordered."""

    def teardown(self):
        serving = self.client.get(URL).json().get("version")
        self.client.delete(URL)
        with self.database.write() as session:  # They belong to no classifier.
            session.execute(delete(Job).filter_by(kind="erasure"))
        eventually(lambda: not self.deployment.rows()["Delivery"])
        assert not any(self.deployment.rows().values())
        self.the_webhooks_told_each_promotion(serving)

    def the_webhooks_told_each_promotion(self, serving):
        events = self.receiver.events()
        self.receiver.accepted.clear()
        own = [x for kind, x in events if kind == "version.promoted" and x["classifier"] == NAME]
        assert [*(x["previous"] for x in own), serving] == [None, *(x["version"] for x in own)]

    def read(self, path="", **query):
        return ok(self.client.get(URL + path, params=query))

    def names(self):
        return [x["name"] for x in self.read()["labels"]]

    def examples(self, **query):
        return self.read("/examples", limit=1000, **query)["items"]

    def anchors(self):
        return [x for x in self.examples() if x["text"] in {y["text"] for y in ANCHORS}]

    def of_text(self, text):
        own = (x for x in self.examples() if x["text"] == text and x["source"] != "teacher")
        return [(x["id"], x["source"], labels_in(x)) for x in own]

    def stored(self, **query):
        return self.read("/texts", limit=1000, **query)["items"]

    def log(self):
        return self.read("/predictions", limit=1000)["items"]

    def await_log(self):
        eventually(lambda: len(self.log()) == len(self.ledger.logged))

    def versions(self):
        return {x["version"]: x for x in self.read("/versions")["items"]}

    def thresholds(self):
        found = self.read()
        return found["version"], found["target_precision"] or found["min_confidence"]

    def figures(self):
        """All that is stored of how the classifier did."""
        versions, stats = self.versions(), self.read("/stats")
        return {
            "stats": [stats["periods"], stats["versions"], stats["alerts"]],
            "log": [_with_sets(x) | {"feedback": _with_sets(x["feedback"])} for x in self.log()],
            "test set": list(map(_with_sets, self.read("/test-set")["items"])),
            "scores": {number: x["test"] for number, x in versions.items()},
            "answers": self._unlogged(versions),
        }

    def _unlogged(self, versions):
        ok(self.client.patch(URL, json={"log": None}))
        found = {x: answers(self.client, NAME, version=x) for x in versions}
        ok(self.client.patch(URL, json={"log": {"share": 1}}))
        return found

    def assert_same_figures(self, before, old, new):
        after = self.figures()
        for key in ("stats", "log", "test set"):
            assert after[key] == renamed(before[key], old, new), key
        for number in before["scores"].keys() & after["scores"].keys():
            assert after["scores"][number] == before["scores"][number]
            assert_alike(after["answers"][number], before["answers"][number])

    @invariant()
    def all_is_well(self):
        self.a_persons_answers_survive()
        self.the_log_adds_up()
        self.the_counts_add_up()
        self.answers_keep_to_their_thresholds()
        self.its_question_follows_its_labels()
        self.a_scale_keeps_its_order()

    def a_scale_keeps_its_order(self):
        classifier = self.read()
        assert classifier["ordered"] == bool(self.scale)
        if self.scale:
            assert self.names() == [x for x in self.scale if x in self.names()]
        if self.scale and classifier["version"] == max(self.versions()):
            [x] = answers(self.client, NAME, inputs="crash w1 w2", log=False)
            if x["scores"].keys() == set(names := self.names()):
                expected = sum(names.index(name) * p for name, p in x["scores"].items())
                assert x["score"] == pytest.approx(expected)

    def its_question_follows_its_labels(self):
        classifier = self.read()
        if not classifier["question"] or classifier["version"] != max(self.versions()):
            return
        asked = {"question": classifier["question"], "inputs": "refund w1", "log": False}
        [found] = ok(self.client.post("/v1/ask", json=asked))["answers"]
        [own] = answers(self.client, NAME, inputs="refund w1", log=False)
        chances = {x: own["scores"].get(y, 0) for x, y in classifier["question_labels"].items()}
        for option, chance in chances.items():
            assert abs(found["probabilities"][option] * sum(chances.values()) - chance) < 1e-4

    def answers_keep_to_their_thresholds(self):
        classifier, texts = self.read(), [f"{x} w1 w2" for x in tiny.KEYWORDS[:4]]
        given, known = (
            classifier["min_confidence"],
            self.versions()[classifier["version"]]["labels"],
        )
        if not isinstance(given, dict) or {x["name"] for x in known} != {*self.names()}:
            return
        rest = given.get("*", 0.4 if self.multi_label else 0)

        def threshold(name):
            return next((given[x] for x in (name, *parents_of(name)[::-1]) if x in given), rest)

        for x in answers(self.client, NAME, inputs=texts, log=False):
            reached = [name for name, p in x["scores"].items() if p >= threshold(name)]
            if self.multi_label:
                assert x["labels"] == reached
            elif x["abstain"] != "out_of_scope":
                assert (x["abstain"] is None) == (x["confidence"] >= threshold(x["label"]))

    def a_persons_answers_survive(self):
        theirs = {(x["text"], labels_in(x)) for x in self.examples(source="person")}
        said = {text: labels for text, (labels, _) in self.ledger.said.items()}
        assert theirs >= said.items()
        if labelled := [{"text": x, "labels": sorted(y)} for x, y in said.items() if y is not None]:
            newest, *_ = self.versions().values()
            asked = {"examples": labelled, "version": newest["version"]}
            mistakes = ok(self.client.post(f"{URL}/evaluate", json=asked))["mistakes"]
            if self.multi_label:  # A threshold of 0 gives a tag even where its score is 0.
                mistakes = [
                    x
                    for x in mistakes
                    if {k for k, p in x["prediction"]["scores"].items() if p} != {*x["truth"]}
                ]
            # A build leaves out tags that were given before a tag which their text seems to have.
            left_out = len(self.examples()) - newest["examples"] if self.multi_label else 0
            assert len(mistakes) <= left_out, mistakes
        judged = {x["id"]: labels_in(x["feedback"]) for x in self.log() if x["feedback"]}
        assert judged == self.ledger.feedback

    def the_log_adds_up(self):
        log, stats = self.log(), self.read("/stats")
        assert {x["id"]: x["text"] for x in log} == self.ledger.logged
        verdicts = [x["feedback"] for x in log if x["feedback"]]
        given = Counter(name for x in log for name in labels_in(x))
        for parts in (stats["periods"], stats["versions"]):
            assert sum(x["predictions"] for x in parts) == len(log)
            assert sum(x["feedback"] for x in parts) == len(verdicts)
            assert sum(x["random_feedback"] for x in parts) == sum(x["random"] for x in verdicts)
            assert sum((Counter(x["labels"]) for x in parts), Counter()) == given

    def the_counts_add_up(self):
        classifier, counts = self.read(), self.read("/counts", **self._by())
        stored = Counter((x["text"], x["columns"]["Region"]) for x in self.stored())
        assert stored == Counter(self.ledger.stored)
        assert classifier["texts"] == counts["texts"] == stored.total()
        assert sum(x["texts"] for x in counts["segments"]) == counts["texts"]
        assert sum(map(_rows, counts["segments"]), Counter()) == _rows(counts)
        if not self.multi_label:
            assert _rows(counts).total() == counts["texts"]
        for parent in counts["parents"]:
            beneath = [
                x["predicted"] for x in counts["labels"] if within(x["name"], parent["name"])
            ]
            least = max(beneath) if self.multi_label else sum(beneath)
            assert least <= parent["predicted"] <= min(sum(beneath), counts["texts"])
        theirs = [labels_in(x["labelling"]) for x in self.stored() if x["labelling"]]
        assert _rows(counts) >= Counter(name for labels in theirs for name in labels or ())
        # "No label fits" says nothing of a later label, but the anchors' are older than any mark
        # until another is merged into them.
        for name in {name for x in self.anchors() if not self.merged for name in labels_in(x)}:
            assert _rows(counts)[name] <= counts["texts"] - theirs.count(None)
        taught = Counter(name for x in self.examples() for name in labels_in(x) or ())
        assert +Counter({x["name"]: x["examples"] for x in classifier["labels"]}) == taught
        self.read("/report")

    def _by(self):
        return {"by": "Region"} if self.ledger.stored else {}


def _rows(counts):
    rows = {x["name"]: x for x in counts["labels"]} | {None: counts["no_label"]}
    rows["(no answer)"] = counts["non_answers"]
    return Counter({name: x["predicted"] for name, x in rows.items()})


def _with_sets(item):
    """A list of labels is sorted by name, so a rename may reorder it."""
    return item and item | ({"labels": frozenset(item["labels"])} if "labels" in item else {})
