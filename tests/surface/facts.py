"""Facts about the public surface: how they are written down, and which changes break them.

A fact is a subject, which is a path of names, and a claim. Its line reads

    POST /v1/classifiers > body > application/json > method: takes "leopard"

No line names a schema's class. In a file, `A: like B` stands for all that was said of B and below.
"""

import json
from collections import defaultdict

JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def lines(facts):
    return [f"{' > '.join(subject)}: {claim}" for subject, claim in sorted(facts)]


def dumps(facts):
    below = defaultdict(set)
    for subject, claim in facts:
        for depth in range(1, len(subject) + 1):
            below[subject[:depth]].add((subject[depth:], claim))
    first, shortened, kept = {}, set(), set()
    for subject in sorted(below):
        if any(subject[:depth] in shortened for depth in range(len(subject))):
            continue
        original = first.setdefault(frozenset(below[subject]), subject)
        if original != subject and sum(bool(rest) for rest, _ in below[subject]) > 3:
            shortened.add(subject)
            kept.add((subject, f"like {' > '.join(original)}"))
        else:
            kept |= {(subject, claim) for rest, claim in below[subject] if not rest}
    return "".join(f"{line}\n" for line in lines(kept))


def loads(text):
    facts = set()
    for line in text.splitlines():
        path, claim = line.split(": ", 1)
        subject = tuple(path.split(" > "))
        if claim.startswith("like "):
            original = tuple(claim.removeprefix("like ").split(" > "))
            depth = len(original)
            copied = {(subject + x[depth:], said) for x, said in facts if x[:depth] == original}
            assert copied, f"Nothing above says what this is like: {line}"
            facts |= copied
        else:
            facts.add((subject, claim))
    return facts


def breaks(released, today):
    """What a program written against `released` would trip over."""
    lost = {
        (subject, claim)
        for subject, claim in released
        if claim != "required" and not any((subject, x) in today for x in _as_good_as(claim))
        if not (claim == "takes null" and "multipart/form-data" in subject)  # No form can say null.
    }
    # What a new call or a new object requires is nothing to an old program.
    called = {subject for subject, claim in released if claim in ("call", "takes object")}
    demanded = {x for x in today - released if x[1] == "required" and x[0][:-1] in called}
    return [f"lost: {x}" for x in lines(lost)] + [f"new: {x}" for x in lines(demanded)]


def _as_good_as(claim):
    """A request may come to take more, and a reply to give less."""
    yield claim
    verb, _, what = claim.partition(" ")
    if verb == "takes":
        yield "takes anything"
        if what == "integer":
            yield "takes number"
        elif what.startswith('"') or what.isdecimal():
            yield f"takes {JSON_TYPES[type(json.loads(what))]}"
    elif claim == "scope write":
        yield from ("scope read", "scope label")
    elif verb == "gives":
        yield claim.removesuffix(" or null")
