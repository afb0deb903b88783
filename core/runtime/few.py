"""Features, head and scope for a few texts, in numpy. B texts, D features, N labels.

The arithmetic is slight, so the time goes to calling operators, and numpy's cost a quarter of
torch's. It repeats `Encoder.features`, `Head` and `Scope`, and a test holds it to them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from torch import from_numpy

from handful.core.classifier.answers import Outputs
from handful.core.classifier.parts import Array, Classifier, as_array, mapped
from handful.core.specs import EncoderSpec

FEW = 4
"""For more texts, numpy would start threads of its own."""
LEAST_NORM = 1e-12


def unit_features(spec: EncoderSpec, pooled: Array) -> Array:
    """For an encoder with views and no output layers, and texts of one chunk each."""
    blocks = pooled.reshape(len(pooled), len(spec.views), 2, -1)
    weights = np.array([[[view.weight]] for view in spec.views], pooled.dtype)
    scaled: Array = blocks * (weights / _norms(blocks)[..., None])
    return scaled.reshape(len(pooled), -1)


@dataclass(frozen=True, eq=False)
class HostReadout:
    """A classifier's head and scope, with arrays over the memory of their tensors."""

    head: Any
    scope: Any

    @classmethod
    def of(cls, classifier: Classifier) -> "HostReadout":
        array: Any = as_array
        return cls(mapped(classifier.head, array), mapped(classifier.scope, array))

    def __call__(self, features: Array) -> Outputs:
        logits, in_scope = self._logits(features), self._in_scope(features)
        return Outputs(from_numpy(features), from_numpy(logits), from_numpy(in_scope))

    def _logits(self, features: Array) -> Array:
        head = self.head
        features = head.frame(features) if head.frame else features
        if network := head.projection:
            moved = _linear(network.output, np.tanh(_linear(network.hidden, features)))
            features = features + moved if network.residual else moved
        return _linear(head.output, features)

    def _in_scope(self, features: Array) -> Array:
        scope, region = self.scope, self.scope.region
        offsets = features - region.origin
        nearest = np.maximum.reduce(offsets.dot(region.directions.T), 1)
        if region.negative is not None:
            nearest -= offsets.dot(region.negative)
        found: Array = expit((nearest / _norms(offsets) - scope.edge) / scope.softness)
        return found


def _linear(layer: Any, inputs: Array) -> Array:
    outputs: Array = inputs.dot(layer.weight.T) + layer.bias
    return outputs


def _norms(vectors: Array) -> Array:
    norms: Array = np.maximum(np.sqrt(np.vecdot(vectors, vectors)), LEAST_NORM)
    return norms
