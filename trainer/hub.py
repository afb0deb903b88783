"""Tasks from Hugging Face data sets."""

import logging

from handful.core.errors import InputError
from handful.trainer.config import HubTask
from handful.trainer.rows import to_example
from handful.trainer.tasks import About, Task

logger = logging.getLogger(__name__)


def _glue(name: str, kind: str, text: str, text_pair: str | None = None) -> HubTask:
    return HubTask(
        name=name, path="nyu-mll/glue", subset=name, kind=kind, text=text, text_pair=text_pair
    )


READY = {
    entry.name: entry
    for entry in (
        _glue("cola", "other", "sentence"),
        _glue("sst2", "sentiment", "sentence"),
        _glue("mrpc", "paraphrase", "sentence1", "sentence2"),
        _glue("qqp", "paraphrase", "question1", "question2"),
        _glue("mnli", "nli", "premise", "hypothesis"),
        _glue("qnli", "nli", "question", "sentence"),
        _glue("rte", "nli", "sentence1", "sentence2"),
        _glue("wnli", "nli", "sentence1", "sentence2"),
        HubTask(
            name="snli", path="stanfordnlp/snli", kind="nli", text="premise", text_pair="hypothesis"
        ),
    )
}


def resolve(entry: str | HubTask) -> HubTask:
    if isinstance(entry, HubTask):
        return entry
    if entry not in READY:
        raise InputError(
            f"tasks.hub: {entry!r} is not one of {', '.join(READY)}. Describe any other data set "
            "as a table with name, path, text and label."
        )
    return READY[entry]


def read_hub_task(entry: HubTask) -> Task:
    try:
        import datasets  # Slow to import, and most runs never need it.
    except ImportError as error:
        raise InputError(
            f"The data set {entry.path} needs the package datasets. In Handful's checkout, run "
            "`pip install '.[train]'`."
        ) from error
    try:
        data = datasets.load_dataset(entry.path, entry.subset, split=entry.split)
    except Exception as error:  # Missing names, splits and networks each raise their own kind.
        raise InputError(f"The data set {entry.path} could not be loaded: {error}") from error
    columns = {"text": entry.text, "label": entry.label, "text_pair": entry.text_pair}
    if missing := {column for column in columns.values() if column} - set(data.column_names):
        raise InputError(
            f"The data set {entry.path} has no column {', '.join(sorted(missing))}; "
            f"it has {', '.join(data.column_names)}."
        )
    if entry.max_rows and entry.max_rows < len(data):
        data = data.shuffle(seed=0).select(range(entry.max_rows))
    names = getattr(data.features[entry.label], "names", None)
    examples = []
    for number, record in enumerate(data, start=1):
        row = {ours: record[theirs] for ours, theirs in columns.items() if theirs}
        # SNLI marks a pair on which its annotators did not agree as -1.
        unlabelled = row["label"] is None or (names and row["label"] < 0)
        if unlabelled or not str(row["text"] or "").strip():
            continue
        if names:
            row["label"] = names[row["label"]]
        examples.append(to_example(f"{entry.path}, row {number}", row))
    if skipped := len(data) - len(examples):
        logger.warning("%s: left out %d rows without a label or a text.", entry.name, skipped)
    return Task(entry.name, examples, About(kind=entry.kind, source=entry.path))
