"""What the prediction log costs, and how its statistics and its expiry scale."""

import time
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import timedelta
from itertools import cycle, islice
from statistics import fmean, median

import numpy as np
import psycopg
from sqlalchemy import text

from benchmarks import servers
from benchmarks.measures import latencies, seconds, throughput
from handful.core.trust.drift import SKETCH_WIDTH
from handful.service.classifiers.labels import Labels
from handful.service.monitoring import erasing as log_erasing
from handful.service.monitoring import log
from handful.service.monitoring.entries import Entry, new_ids
from handful.service.platform.database.tables import now
from handful.service.platform.settings import Settings
from handful.service.startup import open_database
from tests.servers import Postgres

DAYS, MILLION, ROUNDS, EXPIRING = 28, 10**6, 6, 20_000
SIZES = {
    "SQLite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "PostgreSQL": "SELECT pg_total_relation_size('predictions')",
}


@contextmanager
def postgres():
    server = Postgres()
    try:
        yield server.new_database()
    finally:
        server.remove()


def prediction_log(task, options):
    for kind, opening in (("SQLite", nullcontext()), ("PostgreSQL", postgres())):
        with ExitStack() as stack:
            url = stack.enter_context(opening)
            server = stack.enter_context(servers.handful(options.device, database_url=url or ""))
            settings = Settings(data_dir=server.folder, database_url=url)
            database = stack.enter_context(open_database(settings))
            for measure in (_overhead, _expiry, _statistics):
                for title, *figures in measure(server, database, task, url):
                    yield f"{title}, on {kind}", *figures


def _logging(server, task, **setting):
    path = f"/v1/classifiers/{server.create(task.examples)}"
    return server.call(path, {"log": {"share": 1, **setting}}, "PATCH")


def _overhead(server, _database, task, _url):
    names, texts = [_logging(server, task)["name"], server.create(task.examples)], cycle(task.texts)
    waits, rates = {x: [] for x in names}, {x: [] for x in names}
    for _ in range(ROUNDS):
        some = list(islice(texts, 100))
        for name in names:
            time.sleep(0.5)  # Until the other's entries have been written.
            waits[name] += latencies(server, name, some)
    for name in names + names[::-1]:
        rates[name].append(throughput(server, [name], task.texts))
    own, other = (median(waits[x]) for x in names)
    yield "One text, logged against not", f"{own:.1f} ms", f"{other:.1f} ms", f"{own / other:.2f}×"
    own, other = (fmean(rates[x]) for x in names)
    yield "32 clients, logged against not", f"{own:.0f}/s", f"{other:.0f}/s", f"{own / other:.0%}"


def _write(database, owner, task, count, days_ago):
    sketches = np.random.default_rng().standard_normal((count, SKETCH_WIDTH)).astype(np.float16)
    ids, rows = (
        new_ids(count, now() - timedelta(days=days_ago)),
        cycle(zip(task.texts, task.labels, strict=True)),
    )
    with database.read() as session:
        known = Labels.read(session, owner).ids
    entries = [
        Entry(owner, key, 1, known[label], None, 0.9, 0.1, None, points.tobytes(), None, said, None)
        for key, points, (said, label) in zip(sorted(ids), sketches, rows, strict=False)
    ]
    with database.write() as session:
        log.write(session, entries)


def _expiry(server, database, task, url):
    owner, sizes = _logging(server, task, keep_days=1)["id"], []
    for turn in range(ROUNDS):
        _write(database, owner, task, EXPIRING, days_ago=9 - turn)
        with database.read() as session:
            sizes.append(session.scalar(text(SIZES["PostgreSQL" if url else "SQLite"])) / 10**6)
        sum(log_erasing.expire(database))
        if url:  # PostgreSQL's autovacuum would, within a minute or so.
            with psycopg.connect(url, autocommit=True) as plain:
                plain.execute("VACUUM predictions")
    title = f"Size after {ROUNDS} rounds of {EXPIRING:,} that expire, against after two"
    yield title, f"{sizes[-1]:.0f} MB", f"{sizes[1]:.0f} MB", f"{sizes[-1] / sizes[1]:.2f}×"


def _statistics(server, database, task, _url):
    classifier, hours, times = _logging(server, task), 24 * DAYS, []
    path = f"/v1/classifiers/{classifier['name']}/stats?by="
    for part in (range(0, hours, 10), [x for x in range(hours) if x % 10]):
        for hour in reversed(part):
            _write(database, classifier["id"], task, -(-MILLION // hours), hour / 24)
        by = ("hour", "day", "week")
        times.append(
            max(median(seconds(server.call, path + x, verb="GET") for _ in range(3)) for x in by)
        )
    title = "Statistics and alerts over a million predictions, against a tenth"
    yield title, f"{times[1]:.2f} s", f"{times[0]:.2f} s", f"{times[1] / times[0]:.1f}× the time"
