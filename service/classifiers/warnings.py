"""What the owner of a classifier is warned of."""

from handful.service.classifiers.answering import Precision

NO_TEST_SET_WARNING = (
    "There is no test set, so every new version is held back. Store one, or set promote to "
    "'always'."
)


def rebuild_advice(model: str) -> str:
    return (
        "This version was built by an earlier Handful, and turns away too many good texts as out "
        "of scope. A rebuild mends that: run `handful rebuild NAME`, or PATCH the classifier with "
        f'{{"model": "{model}"}}. A pinned version serves on until you unpin it.'
    )


def unsupported_target(target: float, nearest: Precision | None) -> str:
    drawn = nearest and nearest.basis == "random_samples"
    subject = f"The {'texts drawn at random' if drawn else 'examples'}"
    if nearest is None:
        reason = "None has been held out, so no threshold is used. Add examples."
    elif nearest.tested is None:
        reason = (
            "An earlier Handful chose its threshold with hindsight. Store a test set that was "
            "drawn at random from your traffic, or set the target again."
        )
    elif nearest.precision_at_least >= target:
        reason = (
            "They reach it only if the label shares are as assumed. Store a test set that was "
            "drawn at random from your traffic, or say how common each label is."
        )
    else:
        reason = (
            f"They show {nearest.precision_at_least:.0%}. The threshold that comes nearest is "
            f"used, which answers {nearest.answered:.0%} of texts. Add examples, and label more "
            "texts that are drawn at random."
        )
    return f"{subject} cannot support a precision of {target:.0%}. {reason}"
