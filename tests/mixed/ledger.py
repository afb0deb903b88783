"""What people have told one classifier, which it must never lose."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Step:
    """How a stored text stood before a verdict."""

    examples: list
    skipped: bool
    said: tuple | None
    exact: bool = True
    """False once another route has changed the text's examples, which undo then leaves alone."""


@dataclass
class Ledger:
    said: dict = field(default_factory=dict)
    """By text: its labels or None for "no label fits", and whether a verdict gave them."""
    stored: list = field(default_factory=list)
    """The stored texts, as (text, region)."""
    logged: dict = field(default_factory=dict)
    """Each prediction's text, by id."""
    feedback: dict = field(default_factory=dict)
    steps: dict = field(default_factory=lambda: defaultdict(list))

    def say(self, text, labels):
        """By any route but a verdict."""
        self.forget(text)
        self.said[text] = labels, False

    def forget(self, text):
        self.said.pop(text, None)
        for step in self.steps[text]:
            step.exact = False

    def erase(self, text):
        self.stored = [x for x in self.stored if x[0] != text]
        self.logged = {key: x for key, x in self.logged.items() if x != text}
        self.feedback = {key: x for key, x in self.feedback.items() if key in self.logged}
        self.forget(text)
        del self.steps[text]

    def rename(self, old, new):
        def said(entry):
            return entry and (renamed(entry[0], old, new), entry[1])

        self.said = {text: said(entry) for text, entry in self.said.items()}
        self.feedback = {key: renamed(x, old, new) for key, x in self.feedback.items()}
        for step in (step for steps in self.steps.values() for step in steps):
            step.said = said(step.said)
            step.examples = [(*x[:-1], renamed(x[-1], old, new)) for x in step.examples]


def labels_in(item):
    """Of an example, a test row or a verdict, as the API gives it."""
    if item.get("out_of_scope"):
        return None
    return frozenset(item["labels"] if "labels" in item else [item["label"]])


def renamed(value, old, new):
    """Any reply or set of labels, with one name in place of another."""
    if isinstance(value, dict):
        return {renamed(k, old, new): renamed(x, old, new) for k, x in value.items()}
    if isinstance(value, list | frozenset):
        return type(value)(renamed(x, old, new) for x in value)
    return new if value == old else value
