"""The head that the first stage makes of all that a build knows. N labels, D features."""

import math

from torch import Tensor

from handful.core.classifier.parts import Head, Linear
from handful.core.data.embedded import Embedded
from handful.core.learning.heads import prototype_head, spread_of
from handful.core.learning.inputs import Inputs
from handful.core.learning.model import BASE, Model
from handful.core.learning.names import named_head

# How far apart a text's logits are put, where each stands for a tag of its own.
TAG_SPREAD = 1.0


def first_head(model: Model, inputs: Inputs, support: Embedded) -> Head:
    """`support` is some or all of the inputs' examples."""
    untaught, texts = inputs.support.untaught, inputs.unlabelled
    if not untaught and (texts is None or support.truth is None):
        head = prototype_head(support, model.spec.head, model.learned(BASE))
    else:
        head = named_head(support, inputs.general.features, texts.features if texts else None)
    head = texts.improved(head, support) if texts else head
    if support.truth is None or not (untaught or texts):
        return head
    return _as_tags(head, texts.features if texts else inputs.general.features)


def _as_tags(head: Head, texts: Tensor) -> Head:
    """Each label against the others as they typically stand on these texts [m, D]."""
    logits = head(texts)
    scale = TAG_SPREAD / spread_of(logits)
    labels = logits.shape[1]
    rivals = (scale * logits).logsumexp(1).mean() + math.log(1 - 1 / labels)
    return Head(Linear(scale * head.output.weight, scale * head.output.bias - rivals), head.frame)
