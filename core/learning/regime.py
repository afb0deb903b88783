"""How a build learns, chosen from the sizes of its data. Copies of a text count once in each."""

from collections import Counter
from math import ceil

from pydantic import Field, computed_field

from handful.core.data.support import Support
from handful.core.learning.methods import METHODS
from handful.core.learning.methods.base import Method
from handful.core.learning.methods.leopard import MAX_STEPS, Leopard
from handful.core.learning.methods.tuning import Tuning
from handful.core.learning.model import BASE, Model
from handful.core.specs import LeopardSpec
from handful.core.trust.folds import reserved
from handful.core.trust.quality import Finding

# These count examples for each label, on average. docs/methods.md has the reasons.
ADAPT_BESIDE_TEXTS_FROM, TEXTS_UNTIL = 4, 32
LEAST_TEXTS = 20
# Tuning starts at this many examples in all, or at the second number if the labels are uneven.
TUNE_FROM, TUNE_UNEVEN_FROM, TUNE_FROM_A_LABEL = 400, 100, 12
RESERVE_FROM, LEAST_RESERVE = 300, 30
# Labels are uneven if one has over UNEVEN times another's examples. Under RARE examples is rare.
UNEVEN, RARE = 3, 8
LEAST_BATCH, MOST_BATCH = 10, 2**16


class Regime(Finding):
    """How a version learned. Its cross-validation follows this, whatever a fold's size."""

    adapts: bool = True
    """False for `prototype`, which also stands in where the examples are too few to adapt to."""
    steps: int | None = Field(None, ge=0, le=MAX_STEPS)
    """LEOPARD's steps, unless it tuned. 0 may mean that tuning did harm and was undone."""
    batch_size: int | None = Field(None, ge=2, le=MOST_BATCH)
    """The examples in each of those steps, where that is fewer than the model's usual number."""
    rare_labels: tuple[str, ...] = Field((), fail_fast=True)
    """The labels that had too few examples to take part in those steps."""
    tuned: bool = False
    """Whether LEOPARD trained on every example several times."""
    reserve: bool = False
    """Whether some examples were kept from tuning, to calibrate and test on."""
    texts: bool = False
    """Whether it also learned from unlabelled texts."""
    reader: bool = False
    """Whether the reader helped to guess their labels."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """The other fields in one sentence."""
        if self.tuned:
            how = "was tuned on the examples" + self.reserve * ", apart from some kept to test it"
        elif not self.adapts or self.steps == 0:
            how = "learned the labels without adapting the model"
        else:
            how = "adapted the model to the examples"
            how += f" in {self.steps} step{'s' * (self.steps > 1)}" if self.steps else ""
            how += bool(self.rare_labels) * ", leaving out the rarest labels"
        how += self.texts * ", and also learned from unlabelled texts"
        return f"It {how}{self.reader * ', with the help of the reader'}."

    def applied_to(self, method: Method) -> Method:
        """What fits the examples, where the classifier's options name this method."""
        if not self.adapts:
            return METHODS[BASE]
        if not isinstance(method, Leopard):
            return method
        return (
            Tuning() if self.tuned else type(method)(self.steps, self.rare_labels, self.batch_size)
        )


def choose_regime(model: Model, method: Method, support: Support, texts: int) -> Regime:
    """`texts` counts the different unlabelled texts."""
    new_labels, taught, spec = bool(support.untaught), support.taught(), model.spec.leopard
    shots = sum(taught.sizes) / len(taught.labels) if taught else 0
    regime = Regime(adapts=method.name != BASE)
    if taught and isinstance(method, Leopard):
        regime = _leopard_regime(spec, method.steps, taught)
    # A reserve must test the very classifier that serves, and texts would change it afterwards.
    useful = new_labels or (shots < TEXTS_UNTIL and not regime.reserve)
    uses_texts = useful and texts >= LEAST_TEXTS
    # Names and texts are read in the first stage's features. Adapting to so few examples would
    # spoil those, and the published LEOPARD's head reads other features altogether.
    published = isinstance(method, Leopard) and spec.form == "published"
    if (new_labels or uses_texts) and (shots < ADAPT_BESIDE_TEXTS_FROM or published):
        regime = Regime(adapts=False)
    return regime.model_copy(update={"texts": uses_texts})


def _leopard_regime(spec: LeopardSpec, steps: int | None, support: Support) -> Regime:
    """`steps` are those that the classifier's owner asked for, if any."""
    sizes, residual = support.sizes, spec.form == "residual"
    if steps is None and spec.epochs is None:
        if residual and (tuning := _tuning_regime(support)):
            return tuning
        steps = spec.steps
    if support.multi_label or not residual:
        return Regime(steps=steps)
    # Steps would learn a rare label's examples by heart, and its new texts would go to the others.
    least = min(RARE, max(sizes) / UNEVEN)
    rare = tuple(label for label, size in zip(support.labels, sizes, strict=True) if size < least)
    if (classes := len(sizes) - len(rare)) < 2:
        return Regime(steps=0, rare_labels=rare)
    # Batches are even over the classes. Once every example has had a turn, more gain nothing.
    enough = max(LEAST_BATCH, ceil(classes * max(sizes) / min(steps or 1, spec.steps)))
    smaller = bool(steps) and enough < spec.batch_size
    return Regime(steps=steps, batch_size=enough if smaller else None, rare_labels=rare)


def _tuning_regime(support: Support) -> Regime | None:
    sizes = support.sizes
    least = TUNE_UNEVEN_FROM if max(sizes) > UNEVEN * min(sizes) else TUNE_FROM
    if sum(sizes) < max(least, TUNE_FROM_A_LABEL * support.classes):
        return None
    rows = support.distinct(reserved(support)) if sum(sizes) >= RESERVE_FROM else []
    regime = Regime(tuned=True, reserve=len(rows) >= LEAST_RESERVE)
    if (sets := support.label_sets) is None:
        return regime
    # Tuning would drown a rare tag, and only a reserve with tags in it can calibrate the result.
    tags = Counter(tag for row in support.distinct(range(len(sets))) for tag in sets[row])
    testable = regime.reserve and any(sets[row] for row in rows)
    return regime if testable and min(tags.values()) >= RARE else None
