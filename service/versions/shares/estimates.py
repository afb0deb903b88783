"""Work out one version's label shares, from its settings and the evidence."""

from collections import Counter
from dataclasses import asdict

from handful.core.classifier.evidence import Sample, Source, automatic, from_samples, unpicked
from handful.core.classifier.shares import LabelShares, Shares, rarest
from handful.service.classifiers import (
    ESTIMATED,
    WEIGHTS,
    Label,
    Labels,
    SharesEvidence,
    Version,
    record,
    recorded,
    settings_of,
    shares_today,
)
from handful.service.versions.shares.samples import RandomSamples


def work_out(drawn: RandomSamples, version: Version, weighed: Labels) -> None:
    """`weighed` hold any weights that the owner gave."""
    given = settings_of(drawn.classifier, version.settings).label_shares
    if given in ESTIMATED:
        # Checked texts are examples too. They are counted now and not when other evidence changes,
        # or an edit that is held back would reach the version that serves.
        record(version, checked=asdict(drawn.checked_sample(version)))
        estimate(drawn, version)
    elif given == WEIGHTS:
        _keep(version, _weights_then(weighed, version), SharesEvidence("given"))
    elif given == "examples":
        _keep(version, "examples", SharesEvidence("given"))
    else:
        _keep(version, "even", SharesEvidence("assumed"))


def estimate(drawn: RandomSamples, version: Version) -> None:
    classifier, checked = drawn.classifier, recorded(version, "checked")
    samples: dict[Source, Sample] = {
        "checked_texts": Sample(**checked) if checked else drawn.checked_sample(version),
        "random_reviews": drawn.reviewed_sample(version),
    }
    examples = unpicked(_counts(version), recorded(version, "picked") or {})
    if settings_of(classifier, version.settings).label_shares == "auto":
        samples["test_set"] = drawn.test_sample(version)
        found = automatic(samples.values(), examples, version.options["multi_label"])
    else:
        found = from_samples(samples.values(), examples)
    evidence = SharesEvidence(found.basis, {kind: x.size for kind, x in samples.items() if x.size})
    if found.basis == "examples":
        evidence = SharesEvidence(found.basis, {"examples": sum(examples.values())})
    _keep(version, found.weights or "even", evidence)
    if version.number >= (classifier.latest_version or 0) and classifier.label_shares in ESTIMATED:
        _weigh_today(drawn.labels, version)


def _keep(version: Version, given: LabelShares, evidence: SharesEvidence) -> None:
    shares = Shares.chosen(given, _counts(version), version.options["multi_label"])
    version.shares = asdict(shares) if shares else None
    record(version, shares=asdict(evidence))


def _weigh_today(labels: Labels, newest: Version) -> None:
    """Suggestions and counts follow today's labels, which take the newest version's shares."""
    shares = shares_today(labels, newest)
    for label in labels.live:
        label.weight = shares.get(label.name)


def _counts(version: Version) -> dict[str, int]:
    return {x["name"]: x["examples"] for x in version.labels}


def _weights_then(labels: Labels, version: Version) -> dict[str, float]:
    """Labels that were merged since divide the merged label's weight as their examples do. One that
    was removed is taken to be as rare as the rarest."""
    pairs = list(zip(version.labels, labels.of_version(version), strict=True))
    examples = Counter[Label | None]()
    for x, current in pairs:
        examples[current] += x["examples"] or 1
    default = rarest([label.weight or 0 for label in labels.live])
    weights = {
        x["name"]: (current.weight or 0) * ((x["examples"] or 1) / examples[current])
        if current
        else default
        for x, current in pairs
    }
    return weights if any(weights.values()) else dict.fromkeys(weights, 1.0)
