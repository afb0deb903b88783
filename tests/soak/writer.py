"""A caller that owns one classifier, so it knows exactly what that must hold."""

import csv
import time
from collections import Counter

import httpx

from tests.servers import PATIENCE_SECONDS
from tests.soak.ledger import Entry, choose_write

RETRY_SECONDS = 0.1


class Writer:
    """Any breach of the ledger is an AssertionError."""

    def __init__(self, name, clients, random, plan):
        """`plan` chooses the writes, and `random` what also depends on timing."""
        self._path, self._clients = f"/v1/classifiers/{name}", clients
        self._random, self._plan = random, plan
        self.entry, self._version, self._files = None, 0, {}
        self.counts = Counter()
        self.name, self.erased, self.files = name, [], []
        self.versions = set()
        """Those that it has seen serve, each with its classifier's id."""

    def step(self):
        """Check before each write, since the write may hide a loss."""
        self.check()
        write = choose_write(self.entry, self._plan)
        if self._plan.random() < 0.1 or write.after is None or write.path == "/batches":
            self.check_jobs()
        if write.erased:
            self._erase(write)
        else:
            self._write(write)
        if self.entry:
            self._predict()

    def check_all(self):
        self.check()
        self.check_jobs()

    def check(self, *also_allowed):
        found = self._read()
        assert found in (self.entry, *also_allowed), (
            f"{self._path} differs from the ledger.\nStored: {found}\nLedger: {self.entry}"
        )

    def check_jobs(self):
        """Every acknowledged job ends, and what it made is of the ledger's examples."""
        if self.entry is None:
            return
        classifier = self._await(self._path, "ready")
        self._check_version(classifier)
        newest = self._get(f"{self._path}/versions").json()["items"][0]
        built = {label["name"]: label["examples"] for label in newest["labels"]}
        assert built == self.entry.labels, f"{self._path}: an edit was never built."
        for response in patiently(self._predict, f"{self._path} never served its newest version."):
            if response is not None and response.json().get("version") == classifier["version"]:
                break
        assert response.json()["predictions"][0]["scores"].keys() == built.keys(), response.text
        self.counts["builds checked"] += 1
        while self._files:
            job, sent = self._files.popitem()
            self._await(f"/v1/jobs/{job}", "succeeded")
            rows = list(csv.reader(self._get(f"/v1/jobs/{job}/result").text.splitlines()))
            assert [row[0] for row in rows[1:]] == sent.splitlines()[1:], f"Job {job} lost rows."
            assert all(row[1] for row in rows), f"Job {job} left rows unlabelled."
            self.files.append(job)
            self.counts["files checked"] += 1

    def _erase(self, write):
        """The version that has learned the text must go with it."""
        self.check_jobs()
        learned = self._version
        self._predict(write.erased)  # It may still be on its way to the log.
        self._await(f"/v1/jobs/{self._write(write).json()['id']}", "succeeded")
        kept = [x["version"] for x in self._get(f"{self._path}/versions").json()["items"]]
        assert learned not in kept, f"{self._path} still has version {learned}."
        assert max(kept, default=0) > learned, f"{self._path} was not rebuilt."
        self.erased.append(write.erased)
        self.counts["erasures checked"] += 1

    def _write(self, write):
        """Repeat it until it is answered. Until then it is stored whole or not at all."""
        path, repeated = write.path if write.erased else self._path + write.path, False
        query = {"wait": self._random.choice([0, 0, 1])}
        if write.after is None or write.path == "/batches":
            query = {}
        elif write.verb == "PUT":
            query["prune"] = True
        for response in patiently(
            lambda: self._send(write.verb, path, params=query, **write.request),
            f"{write.verb} {path} was never answered.",
        ):
            if response is not None:
                break
            self.check(write.after)
            repeated = True
        done_before = write.once and repeated and response.status_code == 404
        assert response.is_success or done_before, f"{write.verb} {path}: {response.text}"
        self.entry = write.after
        self.counts["writes acknowledged"] += 1
        if write.after is None:
            self._version = 0
        elif write.path == "/batches":
            self._files[response.json()["id"]] = write.request["files"]["file"][1]
        return response

    def _read(self):
        shown, listed = self._get(self._path), self._get(f"{self._path}/examples?limit=1000")
        if 404 in (shown.status_code, listed.status_code):
            return None
        self._check_version(shown.json())
        examples = {x["id"]: (x["text"], x["label"]) for x in listed.json()["items"]}
        return Entry(examples, shown.json()["min_in_scope"])

    def _check_version(self, classifier):
        version = classifier["version"] or 0
        assert version >= self._version, f"{self._path} has lost version {self._version}."
        self._version = version
        self.versions |= {(classifier["id"], version)} if version else set()

    def _predict(self, text="rain w1"):
        response = self._send("POST", f"{self._path}/predict", json={"inputs": text})
        # Another replica may take a second to hear of a new classifier or of its first version.
        assert response is None or response.status_code in (200, 404, 409), response.text
        return response

    def _await(self, path, status):
        for response in patiently(lambda: self._get(path), f"{path} never became {status}."):
            found = response.json()
            assert found["status"] in (status, "adapting", "queued", "running"), f"{path}: {found}"
            if found["status"] == status:
                break
        return found

    def _get(self, path):
        answers = patiently(lambda: self._send("GET", path), f"GET {path} was never answered.")
        response = next(x for x in answers if x is not None)
        assert response.status_code in (200, 404), f"GET {path}: {response.text}"
        return response

    def _send(self, verb, path, **request):
        """None if the answer is 503, or the replica is gone."""
        try:
            response = self._random.choice(self._clients).request(verb, path, **request)
        except httpx.TimeoutException as error:
            raise AssertionError(f"{verb} {path} hung.") from error
        except httpx.TransportError:
            self.counts["connections lost"] += 1
            return None
        status = response.status_code
        self.counts[f"answers of {status}"] += 1
        assert status < 500 or status == 503, f"{verb} {path} answered {status}: {response.text}"
        return None if status == 503 else response


def patiently(call, complaint):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield call()
        time.sleep(RETRY_SECONDS)
    raise AssertionError(complaint)
