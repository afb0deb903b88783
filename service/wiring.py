"""Put the service's parts together. The two deployments differ only here."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from handful.service.access import MirroredKeys
from handful.service.builds import BUILDS, run_build, run_reading
from handful.service.classifiers import Classifiers
from handful.service.counts import Counting
from handful.service.definitions import ClassifierChanges, Definitions, removal
from handful.service.erasures import ERASURES, LOOK_SECONDS, CacheWatch, Erasures, run_erasure
from handful.service.examples import Examples
from handful.service.files import BATCHES, Batches, PassageTexts, TextDownloads, run_batch
from handful.service.jobs import (
    Attempt,
    Deliver,
    JobKind,
    Jobs,
    Leases,
    Runners,
    Scheduling,
    Sender,
    Worker,
)
from handful.service.models import Models, watching_downloads
from handful.service.monitoring import (
    WATCH_SECONDS,
    AlertWatch,
    Feedbacks,
    Logs,
    LogWriter,
    Statistics,
)
from handful.service.other_clients import Inline
from handful.service.platform.cache import Cache
from handful.service.platform.coordinator import Coordinator, RedisCoordinator
from handful.service.platform.database.mirror import Mirror
from handful.service.platform.database.transactions import Database
from handful.service.platform.http.dependencies import Draining
from handful.service.platform.metrics import Metrics
from handful.service.platform.periodic import Periodic
from handful.service.platform.quotas import TenantQueue
from handful.service.platform.settings import Settings
from handful.service.predictions import Explainer, Predicting
from handful.service.questions import Asker, FollowUp, ReaderQueue, RepeatedQuestions
from handful.service.reports import Evaluator, Reports, run_cross_validation
from handful.service.saved import Exports, SavedClassifiers
from handful.service.serving import Batcher, LoadedVersions, Predictor
from handful.service.suggestions import SentSuggester, StoredSuggester
from handful.service.teachers import Books, Cascade, Teachers, Teaching, run_teaching
from handful.service.texts import Texts, run_texts
from handful.service.topics import Topics, run_topics
from handful.service.versions import StoredTestSets, Versions, follow_evidence, run_scoring
from handful.service.webhooks import Courier, drop_orphans

Part = TypeVar("Part")

SCHEDULING: Mapping[JobKind, Scheduling] = {
    "build": BUILDS,
    "cross_validation": Scheduling(),
    "batch": BATCHES,
    "texts": Scheduling(resumes=True),
    "test_set": Scheduling(),
    "topics": Scheduling(),
    "reading": Scheduling(resumes=True),
    "teaching": Scheduling(resumes=True),
    "erasure": ERASURES,
}


class Service:
    """One replica's parts. Routes ask for each by its class."""

    def __init__(self, coordinator: Coordinator, *parts: object) -> None:
        self._parts: dict[type, Any] = {type(part): part for part in parts}
        self.coordinator, self.settings, self.database = coordinator, self[Settings], self[Database]
        self.models, self.metrics, self.draining = self[Models], self[Metrics], self[Draining]

    def __getitem__(self, kind: type[Part]) -> Part:
        part: Part = self._parts[kind]
        return part


@contextmanager
def open_service(settings: Settings, database: Database) -> Iterator[Service]:
    """Without Redis the server runs its own jobs; with it, `handful worker` does."""
    with ExitStack() as stack:
        coordinator = stack.enter_context(_open_coordinator(settings, database))
        models, cache, metrics = Models(settings, database), Cache(settings.cache_bytes), Metrics()
        versions = stack.enter_context(_loaded_versions(database, coordinator, models, cache))
        batcher = stack.enter_context(closing(Batcher(settings.job_niceness)))

        mirror = Mirror(database, settings.outage_seconds)
        database.after_change.append(mirror.note)
        keys = MirroredKeys(mirror)
        predictor = Predictor(mirror, versions, models, batcher, settings, metrics)
        mirror.start()
        stack.callback(mirror.stop)
        coordinator.listen(mirror.wake)
        metrics.cache.set_function(lambda: cache.size)
        metrics.waiting.set_function(lambda: predictor.waiting)

        teachers = stack.enter_context(closing(Teachers(settings, models)))
        deliver: Deliver
        if settings.redis_url:
            deliver = Sender(settings.redis_url.get_secret_value())
        else:
            running = _running(settings, database, models, versions, batcher, teachers, metrics)
            deliver = stack.enter_context(running).wake

        writer = stack.enter_context(closing(LogWriter(database, metrics)))
        examples = Examples(database, models, settings, deliver)
        texts = Texts(database, models, examples, settings, deliver)
        batches = Batches(database, settings, deliver)
        definitions = Definitions(database, models, settings, deliver)
        changes = ClassifierChanges(database, models, versions, settings, deliver)
        cascade = Cascade(Books(database, settings, deliver), teachers)
        predicting = Predicting(predictor, Explainer(database, cache), writer, cascade, settings)
        logs = Logs(database, texts, writer, follow_evidence)
        follow_up = stack.enter_context(closing(FollowUp(database, logs)))
        reader = ReaderQueue(models, cache, batcher.quiet_tenants, settings)
        yield Service(
            coordinator,
            settings,
            database,
            models,
            metrics,
            mirror,
            keys,
            predictor,
            examples,
            texts,
            batches,
            Draining(),
            TenantQueue(batcher.quiet_tenants),
            Jobs(database, mirror, settings),
            Classifiers(database, mirror),
            definitions,
            changes,
            predicting,
            cascade,
            Teaching(database, examples, settings, deliver),
            reader,
            Asker(mirror, predicting, reader, follow_up, settings),
            RepeatedQuestions(database, definitions, changes),
            Inline(models, cache, settings),
            Reports(database, settings, deliver),
            Evaluator(database, predictor, settings),
            Versions(database, settings, deliver),
            StoredTestSets(database, settings, deliver),
            Exports(database, models),
            SavedClassifiers(database),
            PassageTexts(batches, texts),
            TextDownloads(database, models, settings, deliver),
            StoredSuggester(database, models, versions),
            SentSuggester(database, predictor, settings),
            Counting(database, models, batches),
            Topics(database, models, settings, deliver),
            logs,
            Feedbacks(database, examples, settings, follow_evidence),
            Statistics(database),
            Erasures(database, settings, deliver),
        )


@contextmanager
def open_worker(settings: Settings, database: Database, metrics: Metrics) -> Iterator[Worker]:
    with _open_coordinator(settings, database) as coordinator, closing(Batcher()) as batcher:
        models, cache = Models(settings, database), Cache(settings.cache_bytes)
        with (
            _loaded_versions(database, coordinator, models, cache) as versions,
            closing(Teachers(settings, models)) as teachers,
            _running(settings, database, models, versions, batcher, teachers, metrics) as worker,
        ):
            yield worker


@contextmanager
def _running(
    settings: Settings,
    database: Database,
    models: Models,
    versions: LoadedVersions,
    batcher: Batcher,
    teachers: Teachers,
    metrics: Metrics,
) -> Iterator[Worker]:
    runners: Runners = {
        "build": partial(run_build, database, models, versions, settings),
        "cross_validation": partial(run_cross_validation, database, models),
        "batch": partial(run_batch, database, versions, batcher, settings),
        "texts": partial(run_texts, database, models, versions),
        "test_set": partial(run_scoring, database, versions),
        "topics": partial(run_topics, database, models),
        "reading": partial(run_reading, database, models, settings),
        "teaching": partial(run_teaching, database, models, teachers, settings),
        "erasure": partial(run_erasure, versions),
    }
    runners = {kind: partial(_showing_downloads, run) for kind, run in runners.items()}
    leases = Leases(database, settings, SCHEDULING)

    def tidy() -> Iterator[int]:
        return chain(removal.sweep(database, settings), drop_orphans(database, settings))

    worker = Worker(leases, runners, tidy, models.threads, metrics, batcher.quiet_tenants)
    worker.start()
    with ExitStack() as stack:
        stack.callback(worker.join)
        stack.callback(worker.stop)
        if settings.webhooks:
            stack.callback(Courier(database, settings.webhooks, metrics).close)
            stack.callback(
                Periodic("alerts", WATCH_SECONDS, AlertWatch(database, settings).look).close
            )
        yield worker


def _showing_downloads(run: Callable[[Attempt], None], attempt: Attempt) -> None:
    with watching_downloads(attempt.downloading):
        run(attempt)


@contextmanager
def _loaded_versions(
    database: Database, coordinator: Coordinator, models: Models, cache: Cache
) -> Iterator[LoadedVersions]:
    versions = LoadedVersions(database, coordinator, models, cache)
    with closing(Periodic("erasures", LOOK_SECONDS, CacheWatch(database, cache, versions).look)):
        yield versions


@contextmanager
def _open_coordinator(settings: Settings, database: Database) -> Iterator[Coordinator]:
    url = settings.redis_url
    with closing(RedisCoordinator(url.get_secret_value()) if url else Coordinator()) as coordinator:
        database.after_change.append(lambda _: coordinator.announce())
        yield coordinator
