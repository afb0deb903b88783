"""Give a fleet one fault after another while writers work, and then check all that they wrote."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random

from tests.homes import tables_with, tables_with_digest
from tests.servers import eventually
from tests.soak.writer import Writer, patiently

WRITERS, THINK_SECONDS = 3, 0.1
OVERLAPPING_SHARE = 0.25
# Most are brief. The longer ones outlast a lease, and the wait for a silent database.
SECONDS = {0.1: 10, 0.5: 7, 3: 2, 7: 1}


def soak(fleet, seed, count, say):
    """Counts of the faults and of the writers' calls. A breach is an AssertionError."""
    fleet.await_readiness()
    writers = [
        Writer(f"soak-{number}", fleet.clients, Random(), Random(f"{seed}/{number}"))
        for number in range(WRITERS)
    ]
    random, faults, done = Random(seed), Counter(), threading.Event()

    def work(writer):
        while not done.wait(THINK_SECONDS):
            writer.step()
        writer.check_all()

    with ThreadPoolExecutor(WRITERS) as pool:
        working = [pool.submit(work, writer) for writer in writers]
        try:
            while faults.total() < count and not any(x.done() for x in working):
                _await_a_write(writers, working)
                chosen = _choose(fleet, random)[: count - faults.total()]
                [seconds] = random.choices(list(SECONDS), list(SECONDS.values()))
                faults.update((part.rstrip(" 12"), fault) for part, fault in chosen)
                say(f"{faults.total()}: {' and '.join(map(': '.join, chosen))}, for {seconds} s")
                with ExitStack() as stack:
                    for part, fault in chosen:
                        stack.enter_context(fleet.faults[part][fault]())
                    time.sleep(seconds)
                fleet.await_readiness()
        finally:
            done.set()
        for thread in working:
            thread.result()
    with fleet.database() as database:
        check_erased(database, writers)
    counts = sum((writer.counts for writer in writers), Counter())
    counts["webhooks checked"] = check_told(fleet.receiver, writers)
    assert not fleet.errors(), "\n".join(fleet.errors())
    return faults, counts


def check_erased(database, writers):
    texts = [text for writer in writers for text in writer.erased]
    homes = tables_with(database, *(x.split()[-1] for x in texts))
    assert not (homes := homes | tables_with_digest(database, *texts)), f"Not erased: {homes}"


def check_told(receiver, writers):
    """Of every version and file that a writer has seen. Returns how many those are."""
    seen = Counter((x.name, number) for x in writers for _, number in x.versions)
    seen.update((x.name, job) for x in writers for job in x.files)

    def told():
        events = (data for _, data in receiver.events())
        return Counter((x["classifier"], x.get("job") or x["version"]) for x in events)

    for _ in patiently(lambda: None, "An event was never delivered."):
        if told() >= seen:
            break
    counts = told()
    repeated = [job for x in writers for job in x.files if counts[x.name, job] > 1]
    assert not repeated, f"These were told of under two ids: {repeated}"
    return seen.total()


def _choose(fleet, random):
    size = 2 if random.random() < OVERLAPPING_SHARE else 1
    parts = random.sample(list(fleet.faults), min(size, len(fleet.faults)))
    # PostgreSQL is last to fail and first to return, since Handful does not start without it.
    parts.sort(key=lambda part: part == "PostgreSQL")
    return [(part, random.choice(list(fleet.faults[part]))) for part in parts]


def _await_a_write(writers, working):
    """So that each fault meets a service at work."""

    def written():
        return sum(writer.counts["writes acknowledged"] for writer in writers)

    before = written()
    eventually(lambda: written() > before or any(x.done() for x in working))
