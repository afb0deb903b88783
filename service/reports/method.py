"""Say in words how a report's figures were obtained."""

from handful.core.saved.manifest import Basis
from handful.service.classifiers import SharesEvidence

HOW = {
    "held_out_heads": (
        "Each example was hidden in turn from a quick copy of the classifier, which then had to "
        "label it. The overall figures allow for how the real one differs; those of each label are "
        "plain counts."
    ),
    "held_out_examples": (
        "Some examples were set aside while the classifier practised on the rest, and it then had "
        "to label them."
    ),
    "cross_validation": (
        "The classifier was made again several times, each time without some of its examples, "
        "which it then had to label."
    ),
}
UNTESTED = "The classifier is untested: it has no examples, so there are no figures."
EVEN = "Every label counts alike."
UNDER_SHARES = "Each label counts by its share, except in the balanced accuracy."
TAGS = "Each label counts as often as the examples have it."
TAGS_UNDER_SHARES = f"The answers follow the label shares. {TAGS}"
PICKED = "Examples that were picked for being doubtful, likely or wrong are not counted."
EVIDENCE = {
    "checked_texts": "checked text",
    "random_reviews": "random review",
    "test_set": "test row",
    "examples": "example",
}
ASSUMPTION = "Texts that are unlike the examples may do worse."


def _evidence(evidence: SharesEvidence) -> str:
    parts = [f"{n:,} {EVIDENCE[kind]}{'s' * (n != 1)}" for kind, n in evidence.counts.items()]
    return f"The shares are estimated from {' and '.join(parts)}." if parts else ""


def describe_method(
    basis: Basis, evidence: SharesEvidence, *, multi_label: bool, shares: bool, picked: bool
) -> str:
    plain, shared = (TAGS, TAGS_UNDER_SHARES) if multi_label else (EVEN, UNDER_SHARES)
    sentences = [HOW[basis], PICKED * picked, shared if shares else plain, _evidence(evidence)]
    return " ".join(filter(None, [*sentences, ASSUMPTION]))
