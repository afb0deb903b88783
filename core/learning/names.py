"""A head for labels that lack examples, from their names. N labels, n examples, D features.

A label starts a little way from the centre towards its name, and each example draws it further
from there, so the head changes smoothly as the first ones arrive.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from handful.core.classifier.parts import Head, Linear
from handful.core.data.embedded import Embedded, Frame, whiten

# How far towards its name a label's texts lie, and what the name adds to its direction besides.
NAME_REACH, NAME_WEIGHT = 0.15, 0.2
# The examples at which a label is halfway to their mean, and what the guessed centre is worth.
HALFWAY, CENTRE_WEIGHT = 4, 0.3
RIDGE, TEMPERATURE = 2.0, 25.0


def named_head(support: Embedded, general: Tensor) -> Head:
    """`general` [g, D] are the features of text in general."""
    # Texts lie between their labels' names and text in general.
    frame = Frame.around(general)
    frame = Frame((frame.centre + support.names.mean(0)) / 2, frame.spread)
    support = support.through(frame)
    members, names = support.members, name_offsets(support)
    counts = members.sum(0)[:, None]
    means = members.T @ support.features / counts.clamp(min=1)

    trust, surprises = counts / (counts + HALFWAY), means - NAME_REACH * names
    centre = (trust * surprises).sum(0) / (trust.sum() + CENTRE_WEIGHT)
    places = NAME_REACH * names + trust * (surprises - centre)
    weight, _ = whiten(places + NAME_WEIGHT * names, support.residuals(means), RIDGE)
    bias = -(weight * (centre + places / 2)).sum(1)
    return Head(Linear(TEMPERATURE * weight, TEMPERATURE * bias), frame)


def name_offsets(support: Embedded) -> Tensor:
    """[N, D]: from the names' centre to each, all as long, and zeros where a label has no name."""
    offsets = support.features.new_zeros(support.members.shape[1], support.features.shape[1])
    if len(support.named) > 1:
        centred = support.names - support.names.mean(0)
        even = F.normalize(centred, dim=1) * centred.norm(dim=1).mean()
        offsets[torch.tensor(support.named)] = even
    return offsets
