"""Call teachers, and leave alone for a while one that is failing."""

import json
import threading
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import httpx

from handful.core.data.tokens import Text
from handful.core.devices import memory_errors
from handful.core.errors import HandfulError
from handful.core.messages import storable
from handful.core.options import DEFAULT_MODEL
from handful.core.reader.asking import Prepared, can_read, features_of
from handful.service.models import Models
from handful.service.platform.http.retries import retry_after
from handful.service.platform.settings import Settings
from handful.service.platform.teachers import READER, TeacherSpec
from handful.service.teachers.formats import FORMATS
from handful.service.teachers.task import Said, Task, as_words

MOST_REPLY_BYTES = 2**20
# After so many failures in a row it rests, for twice as long each time.
FAILURES_BORNE, FIRST_REST, LONGEST_REST = 3, 1.0, 60.0
# These blame the one text, such as for its length, so the teacher is not rested.
TEXT_AT_FAULT = (400, 413, 422)
READER_SECONDS = 20


class Teacher(ABC):
    """Safe to share between threads."""

    fingerprint: str
    timeout: float
    at_once: int
    """The most calls of one classifier at a time."""
    rests_until = 0.0
    """By `time.monotonic`."""

    @abstractmethod
    def ask(self, task: Task, text: Text) -> Said:
        """It blocks for about `timeout` at most, and a failure is in what it returns."""

    @property
    def resting(self) -> bool:
        return time.monotonic() < self.rests_until


class Remote(Teacher):
    at_once = 8

    def __init__(self, spec: TeacherSpec) -> None:
        self.fingerprint, self.timeout = spec.fingerprint, spec.timeout_seconds
        self._spec, self._format, self._failures = spec, FORMATS[spec.kind], 0
        base = httpx.URL(spec.url)
        path = base.path.rstrip("/") or "/v1"
        self._url = base.copy_with(path=f"{path}/{self._format.path}")

    @cached_property
    def _client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {key}"} if (key := self._spec.key) else {}
        return httpx.Client(headers=headers, timeout=self.timeout, limits=httpx.Limits())

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    def ask(self, task: Task, text: Text) -> Said:
        if self._spec.kind != "chat" and task.questions is None:
            return Said(fault="Its format cannot ask about so many labels.")
        try:
            status, wait, content = self._post(self._format.request(self._spec, task, text))
        except httpx.TimeoutException:
            return self._failed("It did not answer in time.")
        except httpx.HTTPError as error:
            return self._failed(f"It could not be reached ({type(error).__name__}).")
        if status in TEXT_AT_FAULT:
            return Said(fault=f"It answered with status {status}.", blames_text=True)
        if status != 200:
            return self._failed(f"It answered with status {status}.", wait)
        try:
            reply = json.loads(content)
            said, usage = self._format.read(task, reply), reply.get("usage") or {}
            read = int(usage.get("prompt_tokens") or usage.get("input_tokens") or 0)
            written = int(usage.get("completion_tokens") or usage.get("output_tokens") or 0)
        except (
            LookupError,
            TypeError,
            AttributeError,
            ValueError,
            ArithmeticError,
            RecursionError,
        ):
            return self._failed("Its reply was not in the format that is set for it.")
        self._failures = 0
        model = storable(str(reply.get("model") or self._spec.model))[:200]
        return replace(said, model=model, input_tokens=read, output_tokens=written)

    def _post(self, body: dict[str, object]) -> tuple[int, float | None, bytes]:
        """The status, the seconds that it asks us to wait, and the content."""
        deadline, content = time.monotonic() + self.timeout, bytearray()
        request = {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}}
        with self._client.stream("POST", self._url, **request) as response:  # type: ignore[arg-type]
            for part in response.iter_bytes():
                content += part
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
                if len(content) > MOST_REPLY_BYTES:
                    break
            wait = retry_after(response.headers) or (
                FIRST_REST if response.status_code == 429 else None
            )
            return response.status_code, wait, bytes(content)

    def _failed(self, fault: str, wait: float | None = None) -> Said:
        self._failures += 1
        if wait is None and self._failures >= FAILURES_BORNE:
            wait = FIRST_REST * 2 ** min(self._failures - FAILURES_BORNE, 10)
        self.rests_until = max(self.rests_until, time.monotonic() + min(wait or 0, LONGEST_REST))
        return Said(fault=fault)


class Reading(Teacher):
    """The reader, on this machine. It takes one text at a time, whoever asks."""

    timeout, at_once = READER_SECONDS, 1

    def __init__(self, models: Models) -> None:
        self._models = models
        self.fingerprint = models.reader.key[:16]
        self._lock = threading.Lock()
        self._prepared: tuple[list[str], list[Prepared]] = [], []

    def ask(self, task: Task, text: Text) -> Said:
        if (questions := task.questions) is None:
            return Said(fault="It cannot be asked about so many labels.")
        if not can_read(words := as_words(text)):
            return Said(model=READER)
        try:
            reader = self._models.reader.load().result(self.timeout)
            model = self._models.named(DEFAULT_MODEL).model
            encode, each = self._models.exact(model), []
            with self._lock, memory_errors():
                if (keys := [x.digest for x in questions]) != self._prepared[0]:
                    self._prepared = keys, [Prepared.of(x, model, encode) for x in questions]
                for question, own in zip(questions, self._prepared[1], strict=True):
                    names = (
                        own.name_logits(features_of(model, encode, [words]))[0]
                        if own.names
                        else None
                    )
                    listed = own.shortlist(names)
                    scores = reader.scores(reader.pairs([(words, x) for x in listed.values()]))
                    chances = own.chances(dict(zip(listed, scores.tolist(), strict=True)), names)
                    each.append({x.name: y for x, y in zip(question.options, chances, strict=True)})
        except (HandfulError, TimeoutError):
            self.rests_until = time.monotonic() + FIRST_REST
            return Said(fault="The reader is not loaded.")
        return replace(task.from_chances([*each]), model=READER)


class Teachers:
    """Call `close`."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings = settings
        self._remote = {name: Remote(spec) for name, spec in settings.teachers.items()}
        self._all: dict[str, Teacher] = {**self._remote, READER: Reading(models)}

    def get(self, tenant: str, name: str) -> Teacher | None:
        """None if the operator has since withdrawn it."""
        return self._all[name] if name in self._settings.teachers_of(tenant) else None

    def close(self) -> None:
        for teacher in self._remote.values():
            teacher.close()
