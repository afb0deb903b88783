"""Every kind of write, in any order, through the real API."""

import json
from collections import Counter
from itertools import count

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from handful.core.data.paths import SEPARATOR, all_parents, parents_of, within
from tests import tiny
from tests.deployments import CLASSIFIERS, answers, assert_alike, create, definition, job_when
from tests.homes import tables_with, tables_with_digest
from tests.mixed.checks import ANCHORS, NAME, URL, Checked
from tests.mixed.ledger import Step, labels_in, renamed
from tests.promotions import ok
from tests.servers import eventually

RANDOM = st.randoms(use_true_random=True)
WRITES = []


def write(method):
    WRITES.append(method.__name__)
    return method


class Machine(Checked):
    def __init__(self, deployment, client, teacher, receiver):
        super().__init__(deployment, client, receiver)
        self.teacher = teacher
        self.numbers, self.texts, self.deck = count(), [], []

    def call(self, verb, path, body=None, **query):
        reply = ok(self.client.request(verb, URL + path, json=body, params=query))
        assert not reply.get("error"), reply
        return reply

    def new_text(self, random):
        """Each ends in a name of its own, by which it can be erased."""
        words = random.choice(tiny.KEYWORDS[:4]), *random.sample(tiny.FILLER, 2)
        opening = f"{random.choice(tiny.KEYWORDS[:4])} w1 w2. " * random.choice([0, 0, 1, 9])
        self.texts.append(f"{opening}{' '.join(words)} Müller{next(self.numbers)}é")
        return self.texts[-1]

    def any_text(self, random):
        return random.choice(self.texts) if random.random() < 0.7 else self.new_text(random)

    def any_labels(self, random, new=True):
        """Now and then a new label, or none that fits."""
        if random.random() < 0.15:
            return None
        names = self.names() + [f"label{next(self.numbers)}"] * (new and not self.scale)
        return frozenset(random.sample(names, random.randint(0, 2) if self.multi_label else 1))

    def as_sent(self, labels):
        if labels is None:
            return {"out_of_scope": True}
        return {"labels": sorted(labels)} if self.multi_label else {"label": min(labels)}

    def spare_label(self, random):
        anchored = {name for x in self.anchors() for name in labels_in(x)}
        return random.choice([*sorted(set(self.names()) - anchored), None])

    def body(self, examples):
        body = {"examples": examples, "method": "prototype", "multi_label": self.multi_label}
        return body | ({"ordered": True, "labels": self.names()} if self.scale else {})

    @initialize(random=RANDOM, multi_label=st.booleans())
    def create(self, random, multi_label):
        self.multi_label = multi_label
        given = [{"text": self.new_text(random), "label": "crash"} for _ in range(2)]
        assert self.client.put(URL, json=self.body([*ANCHORS, *given])).status_code == 201
        self.call("PATCH", "", {"log": {"share": 1}})
        self.store_texts(random)
        self.predict(random)
        self.judge_texts(random)
        self.give_feedback(random)

    @rule(data=st.data(), random=RANDOM)
    def next_write(self, data, random):
        """Each kind once before any comes again. Given a rule for each, Hypothesis would leave
        most of them out of a sequence."""
        self.deck = self.deck or list(WRITES)
        self.deck.remove(name := data.draw(st.sampled_from(list(self.deck))))
        getattr(self, name)(random)

    @write
    def store_texts(self, random):
        rows = [(self.any_text(random), random.choice("NS")) for _ in range(6)]
        new = list((Counter(rows) - Counter(self.ledger.stored)).elements())
        texts = [{"text": text, "columns": {"Region": region}} for text, region in rows]
        reply = self.call("POST", "/texts", {"texts": texts})
        assert (reply["added"], reply["repeats"]) == (len(new), len(rows) - len(new))
        self.ledger.stored += new

    @write
    def store_a_non_answer(self, random):
        if ("N/A", "N") not in self.ledger.stored:
            self.call("POST", "/texts", {"texts": [{"text": "N/A", "columns": {"Region": "N"}}]})
            self.ledger.stored.append(("N/A", "N"))

    @write
    def replace_text(self, random):
        if not (self.ledger.stored):
            return
        old, text = random.choice(self.stored()), self.new_text(random)
        new = {"id": old["id"], "text": text, "columns": {"Region": "N"}}
        self.call("POST", "/texts", {"texts": [new]})
        self.ledger.stored.remove((old["text"], old["columns"]["Region"]))
        self.ledger.stored.append((text, "N"))
        if all(x != old["text"] for x, _ in self.ledger.stored):
            self.ledger.steps.pop(old["text"], None)
        assert not tables_with(self.database, name_in(old["text"])) & {"jobs", "file_parts"}

    @write
    def judge_texts(self, random):
        if not (self.ledger.stored):
            return
        stored = {x["text"]: x for x in self.stored()}
        kind = random.choice(["label", "label", "topic", "skip"])
        verdicts = []
        for text in random.sample(sorted(stored), min(2, len(stored))):
            step = Step(self.of_text(text), stored[text]["skipped"], self.ledger.said.get(text))
            self.ledger.steps[text].append(step)
            labels = self.any_labels(random)
            verdict = {"skip": True} if kind == "skip" else self.as_sent(labels)
            verdicts.append({"id": stored[text]["id"], "overwrite": kind != "topic"} | verdict)
            if kind == "label" or (kind == "topic" and not step.examples):
                self.ledger.said[text] = labels, True
        self.call("POST", "/texts/labels", {"texts": verdicts})

    @write
    def undo(self, random):
        if not (any(self.ledger.steps.values())):
            return
        text = random.choice(sorted(x for x, steps in self.ledger.steps.items() if steps))
        step, key = self.ledger.steps[text].pop(), self.stored(search=name_in(text))[0]["id"]
        self.call("POST", "/texts/labels", {"texts": [{"id": key, "undo": True}]})
        assert {x["skipped"] for x in self.stored(search=name_in(text))} == {step.skipped}
        if step.exact:
            assert self.of_text(text) == step.examples
        if step.exact or self.ledger.said.get(text, (None, False))[1]:
            self.ledger.said.pop(text, None)
        if step.exact and step.said:
            self.ledger.said[text] = step.said

    @write
    def ask_for_suggestions(self, random):
        if not (self.ledger.stored):
            return
        self.call("POST", "/suggestions", {"count": 5})

    @write
    def add_example(self, random):
        text, labels = self.any_text(random), self.any_labels(random)
        self.call("POST", "/examples", {"examples": [{"text": text} | self.as_sent(labels)]})
        self.ledger.say(text, labels)

    @write
    def edit_example(self, random):
        if not (own := [x for x in self.examples() if x["text"] in self.texts]):
            return
        example, labels = random.choice(own), self.any_labels(random)
        if random.random() < 0.5:
            self.call("DELETE", f"/examples/{example['id']}")
            self.ledger.forget(example["text"])
        else:
            self.call("PATCH", f"/examples/{example['id']}", self.as_sent(labels))
            self.ledger.say(example["text"], labels)

    @write
    def rename(self, random):
        old = random.choice([x for x in self.names() if not is_parent(x, self.names())])
        new = SEPARATOR.join([*parents_of(old)[-1:], f"name{next(self.numbers)}"])
        before, given = self.figures(), self.thresholds()
        self.call("PATCH", "/labels", {"label": old, "name": new})
        if self.read()["version"] == given[0]:  # Another version may have other settings.
            assert self.thresholds()[1] == renamed(given[1], old, new)
        self.ledger.rename(old, new)
        self.scale = renamed(self.scale, old, new)
        self.assert_same_figures(before, old, new)

    @write
    def move_into_a_branch(self, random):
        parent = random.choice(["left", "left > deep"])
        for old in random.sample([x for x in self.names() if not is_parent(x, self.names())], 2):
            new = f"{parent} > name{next(self.numbers)}"
            self.call("PATCH", "/labels", {"label": old, "name": new})
            self.ledger.rename(old, new)
            self.scale = renamed(self.scale, old, new)
        if not self.scale and random.random() < 0.5:
            self.move("left", f"moved{next(self.numbers)}")

    def move(self, old, new):
        names = {x: new + x.removeprefix(old) for x in self.names() if within(x, old)}
        expected = {names.get(x, x) for x in self.names()}
        self.call("PATCH", "/labels", {"label": old, "name": new})
        assert set(self.names()) == expected
        for pair in names.items():
            self.ledger.rename(*pair)

    @write
    def name_only_a_parent(self, random):
        if (parents := all_parents(self.names())) and not self.scale:
            text, labels = self.new_text(random), frozenset([random.choice(parents)])
            self.call("POST", "/examples", {"examples": [{"text": text} | self.as_sent(labels)]})
            self.ledger.say(text, labels)

    @write
    def merge(self, random):
        if (old := self.spare_label(random)) and not is_parent(old, self.names()):
            new = random.choice([x for x in self.names() if x != old])
            self.call("PATCH", "/labels", {"label": old, "name": new})
            self.ledger.rename(old, new)
            self.merged = True

    @write
    def add_or_remove_label(self, random):
        if not (name := self.spare_label(random)):
            new = f"named{next(self.numbers)}"
            if self.scale:
                assert self.client.post(f"{URL}/labels", json={"label": new}).status_code == 422
                self.scale = [new, *self.names()]
                self.call("PATCH", "", {"labels": self.scale})
            self.call("POST", "/labels", {"label": new})
            return
        self.call("DELETE", "/labels", label=name)
        for text, (labels, by_verdict) in list(self.ledger.said.items()):
            if name in (labels or ()) and self.multi_label:
                self.ledger.said[text] = labels - {name}, by_verdict
            elif name in (labels or ()):
                del self.ledger.said[text]
        for step in (step for steps in self.ledger.steps.values() for step in steps):
            step.exact = False

    @write
    def predict(self, random):
        texts = [self.any_text(random) for _ in range(8)]
        found = self.call("POST", "/predict", {"inputs": texts})["predictions"]
        self.ledger.logged |= {x["id"]: text for x, text in zip(found, texts, strict=True)}
        self.await_log()

    @write
    def ask_its_question(self, random):
        """The question stays, so that later edits happen to it."""
        if self.multi_label:
            return
        if not (question := self.read()["question"]) or random.random() < 0.3:
            question = {"type": "choice", "criteria": dict.fromkeys(self.names())}
            same = {name: name for name in question["criteria"]}
            self.call("PATCH", "", {"question": question, "question_labels": same})
        body = {"state": (text := self.any_text(random)), "questions": {"q": question}}
        found = ok(self.client.post("/v1/systemone", json=body))["answers"]["q"]
        self.ledger.logged[found["x_prediction"]] = text
        self.await_log()

    @write
    def ask_beside_another(self, random):
        """The other is gone again before the invariants are checked."""
        create(self.client, definition("beside", method="prototype"))
        texts, names = [self.any_text(random) for _ in range(3)], random.sample([NAME, "beside"], 2)
        asked = {"classifiers": names, "inputs": texts}
        found = [x[NAME] for x in ok(self.client.post("/v1/predict", json=asked))["predictions"]]
        self.ledger.logged |= {x.pop("id"): text for x, text in zip(found, texts, strict=True)}
        assert_alike(found, answers(self.client, NAME, inputs=texts, log=False))
        file = {"files": {"file": "\n".join(texts)}, "data": {"classifier": names}}
        job = job_when(
            self.client, self.client.post("/v1/batches", **file).json()["id"], "succeeded"
        )
        lines = self.client.get(f"/v1/jobs/{job['id']}/result?format=jsonl").text.splitlines()
        key = "labels" if self.multi_label else "label"
        assert [json.loads(x)[f"{NAME}_{key}"] for x in lines] == [x[key] for x in found]
        assert self.client.delete(f"{CLASSIFIERS}/beside").status_code == 204
        self.await_log()

    @write
    def read_the_examples_as_records(self, random):
        """Whatever they have been through, as records they teach the same answers."""
        copy, texts = self.read("/definition"), [self.any_text(random) for _ in range(3)]
        plain = copy | {"name": "beside", "texts": [], "label_shares": "even"}
        plain |= {"question": None, "question_labels": None}  # Only one classifier can have it.
        rows = [x | {"text": None, "fields": {"body": x["text"]}} for x in copy["examples"]]
        records = plain | {"fields": {"body": "text"}, "examples": rows}
        found = []
        for body, inputs in ((plain, texts), (records, [{"fields": {"body": x}} for x in texts])):
            create(self.client, body)
            found.append(answers(self.client, "beside", inputs=inputs, log=False))
            assert self.client.delete(f"{CLASSIFIERS}/beside").status_code == 204
        known = {x["text"] for x in copy["examples"]}
        for text, one, other in zip(texts, *found, strict=True):
            assert one["scores"].keys() == other["scores"].keys()
            if text in known:
                assert one.get("labels") == other.get("labels")

    @write
    def count_passages(self, random):
        """As `ask_beside_another`. Every label that is counted here has its passage there."""
        counts = self.read("/counts")["labels"] if self.ledger.stored else []
        if not (expected := {x["name"]: x["predicted"] for x in counts if x["predicted"]}):
            return
        create(self.client, definition("beside", method="prototype"))
        job = self.client.post(f"{URL}/texts/batches", json={"passages": True}).json()["id"]
        job_when(self.client, job, "succeeded")
        ok(self.client.post(f"{CLASSIFIERS}/beside/texts/passages", json={"job": job}))
        found = ok(self.client.get(f"{CLASSIFIERS}/beside/counts", params={"by": NAME}))
        assert {x["value"]: x["texts"] for x in found["segments"]} == expected
        assert self.client.delete(f"{CLASSIFIERS}/beside").status_code == 204

    @write
    def learn_from_a_teacher(self, random):
        """It answers at random. Its examples stay, so that later edits happen to them."""
        names, texts = self.names(), [self.any_text(random) for _ in range(4)]
        self.teacher.labels_of = lambda text: [names[len(text) % len(names)]]
        self.call("PATCH", "", {"teacher": {"name": "big"}})
        found = self.call("POST", "/predict", {"inputs": texts})["predictions"]
        self.ledger.logged |= {x["id"]: text for x, text in zip(found, texts, strict=True)}
        assert all(
            x["source"] == "classifier"
            for x, y in zip(found, texts, strict=True)
            if self.of_text(y)
        )
        if self.ledger.stored:
            self.call("POST", "/texts/teach", {"count": 3})
        self.call("PATCH", "", {"teacher": None, "model": "default"})
        assert self.names() == names
        if random.random() < 0.2:
            self.call("DELETE", "/teacher/examples")
            assert not self.examples(source="teacher")
        self.await_log()

    @write
    def give_feedback(self, random):
        if not (self.ledger.logged):
            return
        ids, learn = [random.choice(list(self.ledger.logged))], random.random() < 0.5
        if random.random() < 0.5:
            ids = [x["id"] for x in self.call("POST", "/review", {"count": 5})["items"]]
        # Within one request, two answers for one text would tie.
        chosen = {self.ledger.logged[x]: (x, self.any_labels(random, learn)) for x in ids}
        items = [{"prediction": x, "learn": learn} | self.as_sent(y) for x, y in chosen.values()]
        if items:
            self.call("POST", "/feedback", {"feedback": items})
        for text, (key, labels) in chosen.items():
            self.ledger.feedback[key] = labels
            if learn:
                self.ledger.say(text, labels)

    @write
    def undo_feedback(self, random):
        if not (self.ledger.feedback):
            return
        key = random.choice(list(self.ledger.feedback))
        undoing = {"prediction": key, "undo": True, "learn": True}
        self.call("POST", "/feedback", {"feedback": [undoing]})
        del self.ledger.feedback[key]
        self.ledger.forget(self.ledger.logged[key])

    @write
    def change_settings(self, random):
        changes = [
            *({"promote": x} for x in ("always", "manual", "unless_worse")),
            *({"label_shares": x} for x in (None, "checked", {self.names()[0]: 0.6})),
            {"target_precision": 0.8},
            {"method": random.choice(["prototype", "grad2task"])},
            {"long_text": random.choice(["auto", "truncate", "chunk"])},
            {"version": random.choice([*self.versions(), "latest"])},
        ]
        for change in random.sample(changes, 2):
            self.call("PATCH", "", change)

    @write
    def set_thresholds(self, random):
        names = random.sample([*self.names(), "*"], 2)
        given = {name: random.choice([0, 0.5, 0.9, 1]) for name in names}
        setting = random.choice(["min_confidence", "target_precision"])
        assert self.call("PATCH", "", {setting: given})[setting] == given

    @write
    def order(self, random):
        if self.multi_label:
            return
        names = self.names()
        self.scale = random.sample(names, len(names)) if random.random() < 0.8 else []
        self.call("PATCH", "", {"ordered": bool(self.scale), "labels": self.scale or None})

    @write
    def promote(self, random):
        number = random.choice(list(self.versions()))
        assert self.call("POST", "/promote", {"version": number})["version"] == number

    @write
    def store_test_set(self, random):
        rows = [(self.any_text(random), self.any_labels(random, new=False)) for _ in range(8)]
        shouted = [(text, x and frozenset(map(str.upper, x))) for text, x in rows]
        examples = [{"text": text} | self.as_sent(labels) for text, labels in shouted]
        stored = self.call("PUT", "/test-set", {"examples": examples})["items"]
        assert [(x["text"], labels_in(x)) for x in stored] == rows

    @write
    def replace(self, random):
        given = {self.any_text(random): self.any_labels(random, new=False) for _ in range(4)}
        anchors = {x["text"]: labels_in(x) for x in self.anchors()}
        rows = [{"text": x} | self.as_sent(labels) for x, labels in (anchors | given).items()]
        prune = random.random() < 0.3
        before, body = self.examples(), self.body(rows)
        changes = self.call("PUT", "", body, prune=prune, dry_run=True)["changes"]
        assert self.examples() == before
        self.call("PUT", "", body, prune=prune)
        after = self.examples()
        assert len(after) == len(before) + changes["added"] - changes["removed"]
        assert sum(x in after for x in before) == changes["unchanged"] + changes["kept"]
        theirs = [] if prune else [x for x in before if x["source"] == "person"]
        assert all(x in after for x in theirs)
        for text in self.texts:
            own = [labels for *_, labels in self.of_text(text)]
            if all(x["text"] != text for x in theirs):
                assert own == ([given[text]] if text in given else [])
                self.ledger.forget(text)
            elif text in given or [x for x in before if x["text"] == text and x not in after]:
                for step in self.ledger.steps[text]:
                    step.exact = False  # The definition's answer now lies beneath the person's.

    @write
    def send_the_newest_version_back(self, random):
        number, before = max(self.versions()), self.examples()
        saved = {"file": self.client.get(f"{URL}/saved?version={number}").content}
        assert not ok(self.client.put(f"{URL}/saved", files=saved, data={"replace": "true"}))[
            "error"
        ]
        assert all(x in self.examples() for x in before if x["source"] == "person")
        for step in (step for x in before for step in self.ledger.steps[x["text"]]):
            step.exact = False  # As after `replace`, since the file is a definition of them all.
        self.call("PATCH", "", {"model": "default"})

    @write
    def make_results(self, random):
        if not (len(set(self.ledger.stored)) > 1):
            return
        job_when(self.client, self.client.post(f"{URL}/texts/batches").json()["id"], "succeeded")
        self.client.post(f"{URL}/topics")  # It may have too few texts.

    @write
    def erase(self, random):
        if not (len(self.texts) > 1):
            return
        text, ledger = self.texts.pop(random.randrange(len(self.texts))), self.ledger
        search = f"{name_in(text).upper()} "
        logged = [key for key, x in ledger.logged.items() if x == text]
        assert self.call("DELETE", "/predictions", search=search)["erased"] == len(logged)
        stored = [x for x in ledger.stored if x[0] != text]
        erased = self.call("DELETE", "/texts", search=search)["erased"]
        assert erased == len(ledger.stored) - len(stored)
        for example in self.examples(search=search):
            self.call("DELETE", f"/examples/{example['id']}")
        if any(x["text"] == text for x in self.read("/test-set")["items"]):
            assert self.client.delete(f"{URL}/test-set").status_code == 204
        ledger.erase(text)
        assert tables_with(self.database, name_in(text)) == set()

    @write
    def erase_a_person(self, random):
        if not (len(self.texts) > 1):
            return
        text, thorough = self.texts.pop(random.randrange(len(self.texts))), random.random() < 0.3
        places = {"examples": self.examples, "texts": self.stored, "predictions": self.log}
        places["test_rows"] = lambda: self.read("/test-set")["items"]

        def rows():
            return {kind: [(x["id"], x["text"]) for x in read()] for kind, read in places.items()}

        before, versions, serving = rows(), self.versions(), self.read()["version"]
        body = {"search": name_in(text).upper(), "retire_unchecked": thorough}
        preview = ok(self.client.post("/v1/erasures", json=body | {"dry_run": True}))
        job = ok(self.client.post("/v1/erasures", json=body))
        eventually(lambda: self.read()["status"] == "ready")
        self.ledger.erase(text)

        found = {kind: sum(x == text for _, x in own) for kind, own in before.items()}
        assert job["erased"].items() >= found.items() <= preview["erased"].items()
        assert rows() == {kind: [x for x in own if x[1] != text] for kind, own in before.items()}
        retired = set(job["retired"].get(NAME, ()))
        assert retired & versions.keys() == set(preview["retired"].get(NAME, ()))
        assert retired.isdisjoint(self.versions())
        if serving not in retired and self.read()["promote"] == "manual":
            assert self.read()["version"] == serving
        assert tables_with(self.database, name_in(text)) == set()
        if thorough or any(found.values()):  # Or else nothing is left to tell its digest by.
            assert tables_with_digest(self.database, text) == set()


def is_parent(name, names):
    return name in all_parents(names)


def name_in(text):
    return text.split()[-1]
