"""The writes of a team: a second person who labels, and a definition that is kept in git."""

from tests.deployments import assert_problem
from tests.mixed.checks import URL
from tests.mixed.ledger import Step
from tests.mixed.machine import Machine, write
from tests.promotions import ok


class TeamMachine(Machine):
    def __init__(self, *parts, labeller):
        super().__init__(*parts)
        self.labeller = labeller

    def trail(self):
        found = ok(self.client.get("/v1/audit", params={"limit": 100, "origin": "request"}))[
            "items"
        ]
        assert all("." in x["action"] for x in found), "A change was not described."
        return found

    @write
    def label_beside_another(self, random):
        """The lead's answer stands, until the labeller overwrites it and takes that back."""
        if not self.ledger.stored:
            return
        text, (first, second) = random.choice(self.stored()), random.sample(self.names(), 2)
        words, before = text["text"], self.of_text(text["text"])
        self.ledger.steps[words].append(Step(before, text["skipped"], self.ledger.said.get(words)))
        self.call("POST", "/texts/labels", {"texts": [{"id": text["id"]} | self.as_sent({first})]})
        self.ledger.said[words] = frozenset({first}), True
        before, trail = self.examples(), self.trail()

        def say(**verdict):
            body = {"texts": [{"id": text["id"]} | verdict]}
            return self.client.post(f"{URL}/texts/labels", json=body, headers=self.labeller)

        assert_problem(say(**self.as_sent({second})), 409, "lead")
        assert_problem(say(undo=True), 409, "lead")
        assert self.trail() == trail
        ok(say(**self.as_sent({second}), overwrite=True))
        assert {x["text"] for x in self.examples(author="ana")} == {words}
        ok(say(undo=True))
        assert self.examples() == before
        assert [x["author"] for x in self.trail()[:3]] == ["ana", "ana", "lead"]

    @write
    def apply_its_own_definition(self, random):
        """Whatever it has been through, its definition describes it as it is."""
        exported, before, trail = self.read("/definition"), self.read(), self.trail()
        changes = self.call("PUT", "", exported, dry_run=True)["changes"]
        assert {name for name, x in changes.items() if x} <= {"unchanged", "kept"}, changes
        self.call("PUT", "", exported)
        assert self.read("/definition") == exported
        assert self.trail() == trail
        assert self.read() == before
        for step in (step for steps in self.ledger.steps.values() for step in steps):
            step.exact = False  # As after `replace`.
