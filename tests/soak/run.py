"""Give a fleet one fault after another while writers work, and then check all that they wrote."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random

from tests.servers import eventually
from tests.soak.writer import Writer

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
    assert not fleet.errors(), "\n".join(fleet.errors())
    return faults, sum((writer.counts for writer in writers), Counter())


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
