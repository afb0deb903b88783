"""Put the service's parts together. The two deployments differ only here."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from handful.service.domain.jobs import Deliver
from handful.service.jobs.building import run_build
from handful.service.jobs.cross_validation import run_cross_validation
from handful.service.jobs.delivery import Sender
from handful.service.jobs.labelling import run_batch
from handful.service.jobs.leases import Leases
from handful.service.jobs.scoring import run_scoring
from handful.service.jobs.stored_texts import run_texts
from handful.service.jobs.topics import run_topics
from handful.service.jobs.worker import Runners, Worker
from handful.service.ops.metrics import Metrics
from handful.service.ops.settings import Settings
from handful.service.serving.batcher import Batcher
from handful.service.serving.cache import Cache
from handful.service.serving.coordinator import Coordinator, RedisCoordinator
from handful.service.serving.explanations import Explainer
from handful.service.serving.fairness import Heavy
from handful.service.serving.log_writer import LogWriter
from handful.service.serving.mirror import Mirror
from handful.service.serving.models import Models
from handful.service.serving.predictor import Predictor
from handful.service.serving.quiet import QuietTenants
from handful.service.serving.versions import LoadedVersions
from handful.service.storage.database import Database
from handful.service.usecases.assessments import Assessments
from handful.service.usecases.batches import Batches
from handful.service.usecases.classifiers import Classifiers
from handful.service.usecases.counts import Counting
from handful.service.usecases.definitions import Definitions
from handful.service.usecases.examples import Examples
from handful.service.usecases.exports import Exports
from handful.service.usecases.feedback import Feedbacks
from handful.service.usecases.guidance import Guidance
from handful.service.usecases.inline import Inline
from handful.service.usecases.jobs import Jobs
from handful.service.usecases.log import Logs
from handful.service.usecases.predictions import Predictions
from handful.service.usecases.reports import Reports
from handful.service.usecases.saved import SavedClassifiers
from handful.service.usecases.statistics import Statistics
from handful.service.usecases.test_sets import StoredTestSets
from handful.service.usecases.text_downloads import TextDownloads
from handful.service.usecases.texts import Texts
from handful.service.usecases.topics import Topics
from handful.service.usecases.versions import Versions


@dataclass(frozen=True, eq=False)
class Service:
    settings: Settings
    database: Database
    coordinator: Coordinator
    models: Models
    metrics: Metrics
    mirror: Mirror
    predictor: Predictor
    quiet_tenants: QuietTenants
    classifiers: Classifiers
    definitions: Definitions
    examples: Examples
    reports: Reports
    versions: Versions
    test_sets: StoredTestSets
    batches: Batches
    jobs: Jobs
    predictions: Predictions
    assessments: Assessments
    inline: Inline
    exports: Exports
    saved: SavedClassifiers
    texts: Texts
    text_downloads: TextDownloads
    guidance: Guidance
    counting: Counting
    topics: Topics
    logs: Logs
    feedbacks: Feedbacks
    statistics: Statistics
    heavy: Heavy
    draining: threading.Event = field(default_factory=threading.Event)


@contextmanager
def open_service(settings: Settings, database: Database) -> Iterator[Service]:
    """Without Redis the server runs its own jobs; with it, `handful worker` does."""
    with ExitStack() as stack:
        coordinator = stack.enter_context(_open_coordinator(settings, database))
        models, cache, metrics = Models(settings, database), Cache(settings.cache_bytes), Metrics()
        versions = LoadedVersions(database, coordinator, models, cache)
        batcher = stack.enter_context(closing(Batcher(settings.job_niceness)))

        mirror = Mirror(database, settings.outage_seconds)
        database.after_change.append(mirror.note)
        mirror.start()
        stack.callback(mirror.stop)
        coordinator.listen(mirror.wake)

        predictor = Predictor(mirror, versions, models, batcher, settings, metrics)
        metrics.cache.set_function(lambda: cache.size)
        metrics.waiting.set_function(lambda: predictor.waiting)

        deliver: Deliver
        if settings.redis_url:
            deliver = Sender(settings.redis_url.get_secret_value())
        else:
            running = _running(settings, database, models, versions, batcher, metrics)
            deliver = stack.enter_context(running).wake

        writer = stack.enter_context(closing(LogWriter(database, metrics)))
        examples = Examples(database, models, settings, deliver)
        texts = Texts(database, models, examples, settings, deliver)
        batches = Batches(database, settings, deliver)
        yield Service(
            settings=settings,
            database=database,
            coordinator=coordinator,
            models=models,
            metrics=metrics,
            mirror=mirror,
            predictor=predictor,
            quiet_tenants=batcher.quiet_tenants,
            classifiers=Classifiers(database, models, mirror, versions, settings, deliver),
            definitions=Definitions(database, models, settings, deliver),
            examples=examples,
            reports=Reports(database, settings, deliver),
            versions=Versions(database, settings, deliver),
            test_sets=StoredTestSets(database, settings, deliver),
            batches=batches,
            jobs=Jobs(database, mirror, settings),
            predictions=Predictions(predictor, Explainer(database, cache), writer, settings),
            assessments=Assessments(database, predictor, settings),
            inline=Inline(models, cache, settings),
            exports=Exports(database, models),
            saved=SavedClassifiers(database),
            texts=texts,
            text_downloads=TextDownloads(database, settings, deliver),
            guidance=Guidance(database, models, versions),
            counting=Counting(database, models, batches),
            topics=Topics(database, models, settings, deliver),
            logs=Logs(database, texts, writer),
            feedbacks=Feedbacks(database, examples, settings),
            statistics=Statistics(database),
            heavy=Heavy(batcher.quiet_tenants),
        )


@contextmanager
def open_worker(settings: Settings, database: Database, metrics: Metrics) -> Iterator[Worker]:
    with _open_coordinator(settings, database) as coordinator, closing(Batcher()) as batcher:
        models = Models(settings, database)
        versions = LoadedVersions(database, coordinator, models, Cache(settings.cache_bytes))
        with _running(settings, database, models, versions, batcher, metrics) as worker:
            yield worker


@contextmanager
def _running(
    settings: Settings,
    database: Database,
    models: Models,
    versions: LoadedVersions,
    batcher: Batcher,
    metrics: Metrics,
) -> Iterator[Worker]:
    runners: Runners = {
        "build": partial(run_build, database, models, versions, settings),
        "cross_validation": partial(run_cross_validation, database, models),
        "batch": partial(run_batch, database, versions, batcher, settings),
        "texts": partial(run_texts, database, models, versions),
        "test_set": partial(run_scoring, database, versions),
        "topics": partial(run_topics, database, models),
    }
    leases = Leases(database, settings)
    worker = Worker(leases, runners, settings, models.threads, metrics, batcher.quiet_tenants)
    worker.start()
    try:
        yield worker
    finally:
        worker.stop()
        worker.join()


@contextmanager
def _open_coordinator(settings: Settings, database: Database) -> Iterator[Coordinator]:
    url = settings.redis_url
    with closing(RedisCoordinator(url.get_secret_value()) if url else Coordinator()) as coordinator:
        database.after_change.append(lambda _: coordinator.announce())
        yield coordinator
