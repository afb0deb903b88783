"""What the service and the estimator both check before they build or predict."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from handful.core.classifier.parts import Classifier
from handful.core.classifier.shares import LabelShares, check_shares
from handful.core.codes import CoreCode
from handful.core.data.records import Kind, fault_in, values_of
from handful.core.data.scales import with_star_wordings
from handful.core.data.support import check_labellings, label_wording
from handful.core.data.tokens import Text, Tokens
from handful.core.errors import InputError
from handful.core.learning.model import Model
from handful.core.options import Options, Outline, check_options, plan_for, token_limit

TOKENISE_AT_ONCE = 64


def check_labels(
    labellings: Collection[tuple[str, ...]],
    labels: Collection[str],
    descriptions: Mapping[str, str],
    shares: LabelShares,
    *,
    stores_texts: bool,
    scale: Sequence[str] = (),
) -> None:
    """`labellings` are the labels of each example in scope, and `labels` all the classifier's."""
    check_labellings(labellings, labels)
    if not all(name.strip() for name in labels):
        raise InputError(CoreCode.label_blank(field="labels"))
    for label, description in descriptions.items():
        field = f"descriptions[{label[:60]!r}]"
        if label not in labels:
            raise InputError(CoreCode.description_label_unknown(field=field))
        if not isinstance(description, str):
            raise InputError(CoreCode.description_invalid(field=field))
    worded = with_star_wordings(scale, descriptions)
    meaningless = sorted(x for x in labels if not label_wording(x, worded.get(x, "")))
    if meaningless[1:] and not labellings:
        raise InputError(CoreCode.labels_meaningless(field="labels", labels=meaningless))
    check_shares(shares, labels, texts=stores_texts)


def check_fields(field: str, texts: Iterable[str], kinds: Mapping[str, Kind] | None) -> None:
    """Whether a classifier with these fields, or with none, can read the texts."""
    for row, text in enumerate(texts):
        if (fault := fault_in(text, kinds)) is None:
            continue
        (kind, name), place, names = fault, f"{field}[{row}].fields", list(kinds or ())
        if kind == "text":
            raise InputError(CoreCode.fields_required(field=f"{field}[{row}]", names=names))
        if kind == "number":
            value = (values_of(text) or {})[name][:60]
            raise InputError(CoreCode.field_not_number(field=place, name=name, value=value))
        if not kinds:
            raise InputError(CoreCode.fields_unexpected(field=place, name=name[:60]))
        raise InputError(CoreCode.field_unknown(field=place, name=name[:60], names=names))


def checked_options(model: Model | Outline, options: Options) -> Options:
    """As a classifier stores them for its builds, with the model's default for `max_tokens`."""
    limit = token_limit(model, options)
    options = replace(options, max_tokens=limit, name_symbols=True, first_cleaning=False)
    check_options(model, options)
    return options


def checked_tokens(
    field: str,
    texts: Iterable[Text],
    model: Model,
    options: Options,
    start: int = 0,
    *,
    classifier: Classifier | None = None,
    spans: bool = False,
) -> Iterator[Tokens]:
    """Tokenise a few texts at a time, refusing the first that `long_text` rejects. Its message
    counts the texts from `start`. The rest is as for `Plan.tokenise`."""
    plan, texts = plan_for(model, options, {}), iter(texts)
    while part := list(islice(texts, TOKENISE_AT_ONCE)):
        for tokens in plan.tokenise(model, part, classifier, spans=spans):
            if tokens.truncated and options.long_text == "reject":
                raise InputError(
                    CoreCode.text_too_many_tokens(field=f"{field}[{start}]", limit=plan.max_tokens)
                )
            start += 1
            yield tokens
