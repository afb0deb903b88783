"""What one classifier must hold, and the writes that change that."""

from collections import Counter
from dataclasses import dataclass, field, replace

from handful.core.classifier.answers import DEFAULT_MIN_IN_SCOPE
from tests import tiny


@dataclass(frozen=True)
class Entry:
    examples: dict[str, tuple[str, str]]
    """Id → text and label."""
    min_in_scope: float = DEFAULT_MIN_IN_SCOPE

    @property
    def labels(self):
        return Counter(label for _, label in self.examples.values())


@dataclass(frozen=True)
class Write:
    verb: str
    path: str
    """Below the classifier's own."""
    after: Entry | None
    request: dict = field(default_factory=dict)
    once: bool = False
    """Whether a repeat answers 404."""
    erased: str | None = None
    """The text that it erases from the whole tenant. Its path is then from the root."""


def choose_write(entry, random):
    """Each leaves at least two labels, so that every build can succeed."""
    if entry is None:
        return _define(entry, random)
    weights = {_add: 8, _relabel: 3, _remove: 4, _rename: 2, _set_threshold: 2, _label_file: 2}
    weights |= {_define: 1, _delete: 1, _erase: 2, _log: 1}
    return random.choices(list(weights), list(weights.values()))[0](entry, random)


def _new_examples(labels, random):
    """Each text ends in a name of its own, by which it can be erased."""
    keyed = {f"p{random.getrandbits(48):012x}": label for label in labels}
    return {
        key: (f"{tiny.sentence(random.choice(tiny.KEYWORDS), random)} {key}", label)
        for key, label in keyed.items()
    }


def _listed(examples):
    return [{"id": key, "text": text, "label": label} for key, (text, label) in examples.items()]


def _spare_example(entry, random):
    spare = [key for key, (_, label) in sorted(entry.examples.items()) if entry.labels[label] > 1]
    return random.choice(spare) if spare else None


def _define(entry, random):
    examples = _new_examples(random.sample(tiny.KEYWORDS, 3) * 3, random)
    method = random.choices(["prototype", "leopard", "grad2task"], [4, 1, 1])[0]
    after = replace(entry, examples=examples) if entry else Entry(examples)
    return Write("PUT", "", after, {"json": {"examples": _listed(examples), "method": method}})


def _delete(entry, random):
    return Write("DELETE", "", None, once=True)


def _add(entry, random):
    new = _new_examples(random.choices(sorted(entry.labels), k=random.randint(1, 4)), random)
    after = replace(entry, examples=entry.examples | new)
    return Write("POST", "/examples", after, {"json": {"examples": _listed(new)}})


def _relabel(entry, random):
    if not (key := _spare_example(entry, random)):
        return _add(entry, random)
    label = random.choice(sorted(entry.labels))
    after = replace(entry, examples=entry.examples | {key: (entry.examples[key][0], label)})
    return Write("PATCH", f"/examples/{key}", after, {"json": {"label": label}})


def _remove(entry, random):
    if not (key := _spare_example(entry, random)):
        return _add(entry, random)
    after = replace(entry, examples={k: x for k, x in entry.examples.items() if k != key})
    return Write("DELETE", f"/examples/{key}", after, once=True)


def _erase(entry, random):
    if not (key := _spare_example(entry, random)):
        return _add(entry, random)
    after = replace(entry, examples={k: x for k, x in entry.examples.items() if k != key})
    body = {"search": key.upper()}
    return Write("POST", "/v1/erasures", after, {"json": body}, erased=entry.examples[key][0])


def _log(entry, random):
    return Write("PATCH", "", entry, {"json": {"log": {"share": 1}}})


def _rename(entry, random):
    old = random.choice(sorted(entry.labels))
    new = random.choice([word for word in tiny.KEYWORDS if word not in entry.labels])
    examples = {k: (text, new if x == old else x) for k, (text, x) in entry.examples.items()}
    body = {"label": old, "name": new}
    return Write("PATCH", "/labels", replace(entry, examples=examples), {"json": body}, once=True)


def _set_threshold(entry, random):
    value = random.randint(1, 99) / 100
    return Write("PATCH", "", replace(entry, min_in_scope=value), {"json": {"min_in_scope": value}})


def _label_file(entry, random):
    rows = [tiny.sentence(random.choice(tiny.KEYWORDS), random) for _ in range(200)]
    rows += [text for text, _ in entry.examples.values()]
    return Write(
        "POST", "/batches", entry, {"files": {"file": ("a.csv", "\n".join(["text", *rows]))}}
    )
