"""What a quiet tenant meets while another floods the server with predictions, files and builds."""

import http.client
import json
import multiprocessing
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from statistics import quantiles

import httpx

from benchmarks import servers
from benchmarks.measures import latencies, short_texts
from handful.service.access.keys import create_key
from handful.service.platform.settings import Settings
from handful.service.startup import open_database

TEXTS, EDITS, SETTLE_SECONDS = 300, 3, 10
CLIENTS_OF_EACH_SIZE, CALL_SIZES = 16, (1, 1024)
LONG_BUILD, QUEUED_BUILDS, FILE_ROWS, SLOW_UPLOAD_BYTES = 20_000, 50, 20_000, 130 * 2**20


def quiet_tenant(task, options):
    texts = cycle(task.texts)
    with servers.handful(options.device) as server:
        quiet, loud = (_tenant(server, name) for name in ("quiet", "loud"))
        name, edited = quiet.create(task.examples), quiet.create(task.examples, method="prototype")

        def measure():
            times = latencies(quiet, name, islice(texts, TEXTS))
            examples = [task.examples[0] | {"text": next(texts)} for _ in range(EDITS)]
            return quantiles(times, n=20)[-1], max(_edit(quiet, edited, x) for x in examples)

        latencies(quiet, name, islice(texts, 50))
        idle_p95, idle_wait = measure()
        with _flood(loud, task):
            p95, wait = measure()
    title = "A quiet tenant's one text while another floods, p95, against idle"
    yield title, f"{p95:.1f} ms", f"{idle_p95:.1f} ms", f"{p95 / idle_p95:.1f}× the time"
    title = f"Its small build's wait to start, the longest of {EDITS}, against idle"
    yield title, f"{wait:.2f} s", f"{idle_wait:.2f} s", f"{wait - idle_wait:.1f} s longer"


def _tenant(server, name):
    with open_database(Settings(data_dir=server.folder, database_url=None)) as database:
        key = create_key(database, name, "write")
    time.sleep(1)  # Until the server has heard of it.
    tenant = servers.Handful(server.process, server.port, server.folder)
    tenant.headers["Authorization"] = f"Bearer {key}"
    return tenant


def _edit(tenant, name, example):
    """Seconds from sending one example until its build has started. It returns once that ends."""
    started = time.perf_counter()
    job = tenant.call(f"/v1/classifiers/{name}/examples?wait=0", {"examples": [example]})["job"]
    _wait_while(tenant, job, "queued")
    waited = time.perf_counter() - started
    _wait_while(tenant, job, "running")
    return waited


def _wait_while(tenant, job, status):
    while tenant.call(f"/v1/jobs/{job}", verb="GET")["status"] == status:
        time.sleep(0.05)


@contextmanager
def _flood(tenant, task):
    """It ends the server, which is the quickest way to end the calls in hand."""
    processes = multiprocessing.get_context("fork")
    name, stopped = tenant.create(task.examples), processes.Event()
    rows = list(zip(islice(short_texts(task), LONG_BUILD), cycle(task.labels)))
    long = tenant.create([{"text": x, "label": y} for x, y in rows], wait=0)
    for _ in range(QUEUED_BUILDS):
        tenant.create(task.examples, wait=0)

    table = "text,label\n" + "".join(f"{x},{y}\n" for x, y in islice(cycle(rows), FILE_ROWS))
    form = httpx.Request("POST", "/", files={"file": ("rows.csv", table.encode())})
    as_form = {"Content-Type": form.headers["Content-Type"]}

    def trickle():
        yield form.read().partition(table.encode())[0]
        while not stopped.wait(0.1):
            yield b"text,label\n"

    calls = [
        ("/v1/previews", form.read(), as_form),
        ("/v1/previews", trickle(), as_form | {"Content-Length": SLOW_UPLOAD_BYTES}),
    ]
    for size in CALL_SIZES:
        body = json.dumps({"inputs": list(islice(cycle(task.texts), size))}).encode()
        calls += [(f"/v1/classifiers/{name}/predict", body, {})] * CLIENTS_OF_EACH_SIZE
    # In this process, the flood's threads would hold up the quiet tenant's clock.
    (clients := processes.Process(target=_repeat_all, args=(tenant, stopped, calls))).start()
    try:
        time.sleep(SETTLE_SECONDS)
        yield
        if tenant.call(f"/v1/classifiers/{long}", verb="GET")["status"] != "adapting":
            raise RuntimeError("The long build ended before the measure did.")
    finally:
        stopped.set()
        tenant.process.kill()
        clients.join()
    if clients.exitcode:
        raise RuntimeError("The flood failed.")


def _repeat_all(tenant, stopped, calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        clients = [pool.submit(_repeat, tenant, stopped, *call) for call in calls]
    if set(statuses := sum((x.result() for x in clients), Counter())) - {429} != {200}:
        raise RuntimeError(f"The flood was answered with {dict(statuses)}.")


def _repeat(tenant, stopped, path, body, headers):
    """Replies are not parsed, since that would take the cores from the server."""
    statuses = Counter()
    with closing(http.client.HTTPConnection("127.0.0.1", tenant.port)) as connection:
        try:
            while not stopped.is_set():
                connection.request("POST", path, body, tenant.headers | headers)
                (response := connection.getresponse()).read()
                statuses[response.status] += 1
        except (OSError, http.client.HTTPException):
            if not stopped.is_set():
                raise
    return statuses
