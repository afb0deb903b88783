"""The client's models must accept every reply that the OpenAPI description allows."""

import pytest

from handful import client
from handful.client.replies import Reply
from handful.service.app import create_api

# The server's schemas that each model reads. Models within these are reached through their fields.
READS = {
    client.Answer: ["Answer"],
    client.AuditEntry: ["AuditReply"],
    client.Caller: ["Caller"],
    client.Classifier: ["ClassifierReply"],
    client.Comparison: ["ComparisonReply"],
    client.Counts: ["CountsReply"],
    client.DryRun: ["Rehearsal"],
    client.Erasure: ["ErasurePreview"],
    client.Example: ["ExampleReply"],
    client.Job: ["JobReply"],
    client.LoggedPrediction: ["Logged"],
    client.Mistake: ["Mistake"],
    client.Model: ["ModelReply"],
    client.Prediction: ["Explained", "Prediction"],
    client.Preview: ["Preview"],
    client.RepeatedQuestion: ["RepeatedQuestion"],
    client.Report: ["Report", "Evaluation"],
    client.Statistics: ["StatisticsReply"],
    client.StoredTestSet: ["StoredTestSetReply"],
    client.StoredText: ["TextReply"],
    client.Suggestion: ["Suggestion"],
    client.TeacherReport: ["TeacherReport"],
    client.TextsAdded: ["StoredReply"],
    client.TextsRemoved: ["RemovedReply"],
    client.Version: ["VersionReply"],
}


class Check:
    def __init__(self, schemas):
        self.schemas, self.fields_sent = schemas, set()

    def forms(self, schema):
        if "$ref" in schema:
            return self.forms(self.schemas[schema["$ref"].rpartition("/")[2]])
        several = schema.get("anyOf") or schema.get("oneOf")
        return [y for x in several for y in self.forms(x)] if several else [schema]

    def faults(self, model, name):
        ours = model.model_json_schema(ref_template="#/client.{model}")
        self.schemas |= {f"client.{key}": x for key, x in ours.get("$defs", {}).items()}
        return list(self._faults(self.schemas[name], ours, name))

    def _faults(self, sent, taken, path, required=True):
        """A reply's field that is not `required` is left out when it is null."""
        accepted = {x.get("type"): x for x in self.forms(taken)}
        if "number" in accepted:
            accepted.setdefault("integer", accepted["number"])
        for form in self.forms(sent):
            kind = form.get("type")
            if None in accepted or (kind == "null" and not required):
                continue
            if (ours := accepted.get(kind)) is None:
                yield f"{path} may be {kind}"
                continue
            for within in ("items", "additionalProperties"):
                if isinstance(form.get(within), dict) and isinstance(ours.get(within), dict):
                    yield from self._faults(form[within], ours[within], f"{path}[]")
            for field, schema in ours.get("properties", {}).items():
                always = field in form.get("required", ())
                if theirs := form["properties"].get(field):
                    self.fields_sent.add((ours["title"], field))
                    yield from self._faults(theirs, schema, f"{path}.{field}", always)
                if field in ours.get("required", ()) and not always:
                    yield f"{path}.{field} may be missing"


def models(base=Reply):
    for model in base.__subclasses__():
        if model.__module__.startswith("handful.client"):
            yield from (model, *models(model))


@pytest.fixture
def check():
    return Check(create_api().openapi()["components"]["schemas"])


def test_the_models_take_what_the_server_sends_and_name_nothing_else(check):
    pairs = [(model, name) for model, names in READS.items() for name in names]
    assert [fault for pair in pairs for fault in check.faults(*pair)] == []
    leaves = [x for x in models() if x in READS or not x.__subclasses__()]
    named = {(x.__name__, field) for x in leaves for field in x.model_fields}
    assert named - check.fields_sent == set()


def test_a_model_that_has_drifted_is_found(check):
    class Drifted(Reply):
        error: str
        total: str | None
        gone: int

    assert check.faults(Drifted, "JobReply") == [
        "JobReply.error may be null",
        "JobReply.total may be integer",
        "JobReply.gone may be missing",
    ]
