"""Recover the labels that scikit-learn replaces by 0, 1, 2, … before it fits an estimator.

`cross_val_predict`, `VotingClassifier` and `StackingClassifier` encode `y`, and fit clones on the
codes. A classifier that reads its labels' names needs them back, and scikit-learn has no interface
for that. They are still in the call that makes the clone, so they are read from its frame.
"""

import inspect
import sys
import warnings
from collections.abc import Iterator
from itertools import takewhile
from types import FrameType
from typing import Any

import numpy as np
from sklearn import base, model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.pipeline import Pipeline

Labels = list[Any]
"""The label that each code stands for, or each column of an indicator matrix."""

CROSS_VAL_PREDICT = inspect.unwrap(model_selection.cross_val_predict)
ENSEMBLES = (StackingClassifier, VotingClassifier)
# These hand `y` on with its meaning. Others need not: `OneVsRestClassifier` makes its own 0 and 1.
KEEP_Y = (
    *ENSEMBLES,
    CalibratedClassifierCV,
    Pipeline,
    model_selection.FixedThresholdClassifier,
    model_selection.GridSearchCV,
    model_selection.RandomizedSearchCV,
    model_selection.TunedThresholdClassifierCV,
)


def encoded_labels(cloning: FrameType, inherited: Labels | None) -> Labels | None:
    """For the clone that is being made in this frame of `sklearn.base`. `inherited` are its
    original's, which it has where such calls are nested."""
    frames = list(takewhile(lambda x: x.f_globals is vars(base), _stack(cloning)))
    given = _y_before_encoding(frames[-1].f_back) if frames and frames[-1].f_back else None
    if given is None:
        return inherited
    if np.ndim(given) == 2 and np.shape(given)[1] > 1:
        labels = list(given.columns) if hasattr(given, "columns") else inherited
    else:
        labels = [inherited[x] if inherited else x for x in np.unique(given).tolist()]
    wrappers = [x.f_locals["self"] for x in frames if "self" in x.f_locals]
    if labels and (unknown := [x for x in wrappers if not isinstance(x, KEEP_Y)]):
        warnings.warn(
            f"scikit-learn has numbered the labels, and {type(unknown[0]).__name__} may number "
            "them again, so HandfulClassifier learns without their names.",
            stacklevel=len(frames) + 3,
        )
        return None
    return labels


def _y_before_encoding(generator: FrameType) -> Any:
    """If this generator of clones belongs to a call that encoded `y`, the labels as they were."""
    # joblib runs the rest of a generator in a thread of its own, so the call may be in any thread.
    for call in (x for top in sys._current_frames().values() for x in _stack(top)):
        if not any(x is generator.f_code for x in call.f_code.co_consts) or not call.f_back:
            continue
        own = call.f_locals
        if own.get("y") is not generator.f_locals.get("y"):
            continue
        if isinstance(ensemble := own.get("self"), ENSEMBLES):
            return ensemble.classes_ if np.ndim(own["y"]) == 1 else None
        if call.f_code is CROSS_VAL_PREDICT.__code__ and own.get("encode"):
            # It has overwritten `y`, but the decorator that checks its arguments still has them.
            signature, outer = inspect.signature(CROSS_VAL_PREDICT), call.f_back.f_locals
            return signature.bind(*outer["args"], **outer["kwargs"]).arguments["y"]
    return None


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back
