"""Turn a claimed job's examples into a version's weights and warnings."""

from collections import Counter

from handful.core.errors import CheckpointError
from handful.core.model import Model
from handful.core.support import Support
from handful.service.leases import Built, Claim
from handful.service.limits import token_limit
from handful.service.models import method_for

MAX_WARNINGS = 20


def build(model: Model, claim: Claim) -> Built:
    limit = token_limit(model, claim.options)
    descriptions = {x.name: x.description for x in claim.labels if x.description}
    support = Support.of(claim.examples, model.backbone.tokenizer, limit, descriptions)
    fitted = method_for(model, claim.options).fit(model, support, claim.options.seed)
    if not all(tensor.isfinite().all() for tensor in fitted.weights.values()):
        raise CheckpointError("Adaptation diverged. Use fewer steps, or another method.")
    counts = Counter(example.label for example in claim.examples)
    return Built(
        weights=fitted.to_bytes(),
        labels=[{"id": x.id, "name": x.name, "examples": counts[x.name]} for x in claim.labels],
        warnings=_warnings(support, limit)[:MAX_WARNINGS],
    )


def _warnings(support: Support, limit: int) -> list[str]:
    found = []
    if cut := sum(text.truncated for text in support.texts):
        found.append(
            f"{cut} of {len(support.texts)} examples were cut to {limit} tokens. "
            "Raise max_tokens if their ends matter."
        )
    spellings: dict[str, str] = {}
    for label in support.labels:
        if (first := spellings.setdefault(" ".join(label.casefold().split()), label)) != label:
            found.append(
                f"The labels {first!r} and {label!r} differ only in case or spacing, and were "
                "kept apart. If they mean the same, spell them alike."
            )
    return found
