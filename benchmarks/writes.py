"""How long a small write waits beside the largest writes that the limits allow."""

import multiprocessing
import time
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import cycle, islice
from tempfile import TemporaryFile

import httpx

from benchmarks import servers
from benchmarks.log import postgres
from handful.service.platform.settings import Settings

LIMITS = Settings.model_construct()
IDLE_SECONDS, PAUSE_SECONDS = 5, 0.05


def large_writes(task, options):
    for kind, opening in (("SQLite", nullcontext()), ("PostgreSQL", postgres())):
        with ExitStack() as stack:
            url = stack.enter_context(opening)
            server = stack.enter_context(servers.handful(options.device, database_url=url or ""))
            other = server.create(task.examples, method="prototype")
            with _probing(server, [other]) as idle:
                time.sleep(IDLE_SECONDS)
            # The most rows, and then the longest rows that can all be labelled.
            for rows in (LIMITS.max_texts, LIMITS.max_examples):
                name = server.create([], labels=sorted(set(task.labels)), method="prototype")
                for title, write, names in _writes(server, task, name, rows):
                    with _probing(server, [other]) as longest, _probing(server, names) as own:
                        started = time.perf_counter()
                        write()
                        took = time.perf_counter() - started
                    yield (
                        f"{title} in {took:.0f} s on {kind}: the longest small write, against idle",
                        f"{longest.value:.2f} s, and {own.value:.2f} s to the same classifier",
                        f"{idle.value:.2f} s",
                        f"{max(longest.value, own.value) / took:.1%} of the large one",
                    )


def _writes(server, task, name, rows):
    """Each with the classifiers that small writes can go to meanwhile. Builds run beside them."""
    path, size = f"/v1/classifiers/{name}", LIMITS.max_upload_bytes // rows - 20
    client = httpx.Client(base_url=f"http://127.0.0.1:{server.port}", timeout=None, trust_env=False)
    words = cycle(word for text in task.texts for word in text.split() if word.isalpha())

    def upload(route):
        file.seek(0)
        client.post(path + route, files={"file": ("texts.csv", file)}).raise_for_status()

    def label(start):
        labels = islice(cycle(sorted(set(task.labels))), start, None)
        verdicts = [{"id": key, "label": x} for key, x in zip(ids, labels, strict=False)]
        return lambda: server.call(f"{path}/texts/labels?wait=0", {"texts": verdicts})

    with client, TemporaryFile() as file:
        file.write(b"text,region\n")
        for row in range(rows):
            text = f"{row} {' '.join(islice(words, size // 4))}".encode()[:size]
            file.write(b"%s,%d\n" % (text.decode(errors="ignore").encode(), row % 7))
        shape = f"{rows:,} texts of {size:,} bytes"
        yield f"Storing {shape}", lambda: upload("/texts?wait=0"), [name]
        ids, query = [], {"limit": 1000, "wait": 0}
        while len(ids) < LIMITS.max_examples:
            page = client.get(f"{path}/texts", params=query).raise_for_status().json()
            ids, query["cursor"] = ids + [x["id"] for x in page["items"]], page["next_cursor"]
        yield f"Labelling {len(ids):,} of them", label(0), [name]
        yield "Relabelling those", label(1), [name]
        yield "Taking them as a file to label", lambda: upload("/batches"), [name]
    erasing = f"{path}/texts?all=true&wait=0"
    yield f"Erasing {shape}", lambda: server.call(erasing, verb="DELETE"), [name]
    yield "Deleting their classifier", lambda: server.call(path, verb="DELETE"), []


@contextmanager
def _probing(server, names):
    """In a process of its own, so that preparing the large write does not hold up its clock."""
    processes = multiprocessing.get_context("fork")
    longest, stopped = processes.Value("d", 0), processes.Event()
    (probe := processes.Process(target=_probe, args=(server, names, longest, stopped))).start()
    try:
        yield longest
    finally:
        stopped.set()
        probe.join()
    if probe.exitcode:
        raise RuntimeError("A small write failed.")


def _probe(server, names, longest, stopped):
    own = servers.Handful(server.process, server.port, server.folder)
    for name in cycle(names):
        started = time.perf_counter()
        own.call(f"/v1/classifiers/{name}", {"min_in_scope": 0.4}, "PATCH")
        longest.value = max(longest.value, time.perf_counter() - started)
        if stopped.wait(PAUSE_SECONDS):
            return
