"""Prometheus metrics. No label ever takes a value that a caller chose."""

from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REQUEST_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
JOB_BUCKETS = (0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "handful_request_seconds",
            "Time to answer a request",
            ["verb", "route", "status"],
            buckets=REQUEST_BUCKETS,
            registry=registry,
        )
        self.attempts = Histogram(
            "handful_job_seconds",
            "Time of each attempt at a job",
            ["kind", "outcome"],
            buckets=JOB_BUCKETS,
            registry=registry,
        )
        self.predictions = Counter(
            "handful_predictions", "Inputs classified", ["method"], registry=registry
        )
        self.jobs = Gauge("handful_jobs", "Jobs not yet finished", ["status"], registry=registry)
        self.waiting = Gauge(
            "handful_waiting_predictions", "Predict calls in hand", registry=registry
        )
        self.cache = Gauge("handful_cache_bytes", "Loaded classifiers' size", registry=registry)
        self.database_up = Gauge(
            "handful_database_up", "Whether the database answered this scrape", registry=registry
        )
        self.logged = Counter(
            "handful_logged_predictions",
            "Predictions that were written to a log, or dropped",
            ["outcome"],
            registry=registry,
        )
        for outcome in ("written", "dropped"):
            self.logged.labels(outcome)
        self.webhooks = Counter(
            "handful_webhooks",
            "Attempts at a webhook: delivered, failed and to be made again, or dropped",
            ["outcome"],
            registry=registry,
        )
        self._alerts = Gauge(
            "handful_alert",
            "Whether the traffic of a classifier that logs has shifted",
            ["classifier_id", "kind"],
            registry=registry,
        )

    def show_alerts(self, raised: Mapping[str, Mapping[str, bool]]) -> None:
        self._alerts.clear()
        for classifier_id, kinds in raised.items():
            for kind, on in kinds.items():
                self._alerts.labels(classifier_id, kind).set(on)
