"""Give a version away as a saved classifier, and check one that is sent."""

from dataclasses import dataclass

import torch
from sqlalchemy.orm import Session

from handful.core.errors import CheckpointError, InputError
from handful.core.options import Options, check_options
from handful.core.saved.checks import open_held_out, open_weights
from handful.core.saved.folder import Saved, as_archive
from handful.core.saved.manifest import Manifest, SavedLabel
from handful.core.trust.tested import Tested
from handful.service.domain.reports import StoredReport
from handful.service.domain.target import Target
from handful.service.errors import ConflictError
from handful.service.ops.settings import Settings
from handful.service.serving.models import Models, NamedModel
from handful.service.storage import checkpoints, history, samples, texts
from handful.service.storage.answering import settings_of
from handful.service.storage.classifiers import find, find_version, rules_of
from handful.service.storage.database import Database
from handful.service.storage.tables import Classifier, Version
from handful.service.usecases.examples import as_new


@dataclass(frozen=True)
class SavedClassifiers:
    database: Database

    def archive(self, target: Target, number: int | None) -> tuple[str, bytes]:
        """A file name, and the content."""
        with self.database.read() as session:
            classifier = find(session, target)
            version = find_version(session, classifier, number)
            manifest = _manifest(session, classifier, version)
            saved = Saved(manifest, version.weights, version.tested or _untested(manifest))
            checkpoint = checkpoints.read(session, version.checkpoint)
        return f"{target.name}-{version.number}-saved.zip", as_archive(saved.files(checkpoint))


def check_sent(saved: Saved, models: Models, settings: Settings) -> NamedModel:
    """Its model. No checkpoint is taken from a request, since one names a backbone to download."""
    manifest = saved.manifest
    if (named := models.holding(manifest.checkpoint, manifest.model)) is None:
        raise ConflictError(
            f"It was made on the checkpoint {manifest.checkpoint[:12]}, which this server lacks. "
            "Add the `checkpoint` in its folder to HANDFUL_MODELS. Or give rebuild_on a model's "
            "name, such as default, to have it built here from its examples, with other answers."
        )
    check_options(named.model, manifest.options)
    try:
        open_weights(saved, named.model)
        open_held_out(saved, settings.max_examples)
    except CheckpointError as error:
        raise InputError(f"file: {error}") from error
    return named


def _manifest(session: Session, classifier: Classifier, version: Version) -> Manifest:
    options, rules = Options(**version.options), rules_of(classifier, version)
    names = [label["name"] for label in version.labels]
    shares = dict(zip(names, rules.shares.values, strict=True)) if rules.shares else "even"
    setting = settings_of(classifier, version.settings).label_shares
    sample = samples.first(session, classifier.id, version.embedding_key)
    return Manifest(
        checkpoint=version.checkpoint,
        model=version.model,
        options=options,
        labels=[SavedLabel.model_validate(label) for label in version.labels],
        label_shares="examples" if setting == "examples" else shares,
        min_confidence=rules.min_confidence,
        min_in_scope=rules.min_in_scope,
        basis=StoredReport.model_validate(version.report).basis,
        warnings=version.warnings,
        examples=[
            x.as_sent(options.multi_label) for x in as_new(history.examples_of(session, version))
        ],
        texts=[
            {"id": x.public_id, "text": x.text, "text_pair": x.text_pair}
            for x in texts.by_id(session, sorted(x.id for x in sample))
        ],
    )


def _untested(manifest: Manifest) -> bytes:
    """Versions of format 1 kept no held-out probabilities."""
    nothing = torch.zeros(0, len(manifest.labels))
    return Tested(nothing, nothing, manifest.options.multi_label).to_bytes()
