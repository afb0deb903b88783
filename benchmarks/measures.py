"""Each function measures over HTTP, and yields rows: (measure, ours, the other, the ratio)."""

import csv
import json
import selectors
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from random import Random
from statistics import fmean, median, quantiles

from benchmarks import servers
from handful.client import Client

METHODS = ("leopard", "grad2task", "prototype")
CLIENTS, CLASSIFIERS, LOAD_SECONDS = 32, 1000, 4
MEGABYTE = 10**6


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def latencies(server, name, texts):
    return [1000 * seconds(server.predict, name, [text]) for text in texts]


def bulk(server, name, task):
    """Texts a second, and accuracy."""
    started = time.perf_counter()
    found = server.predict(name, task.texts)
    rate = len(found) / (time.perf_counter() - started)
    return rate, 100 * fmean(x["label"] == y for x, y in zip(found, task.labels, strict=True))


def against_peers(task, options):
    body = {"examples": task.examples}
    with (
        servers.handful(options.device) as ours,
        servers.peers(options.peers, options.device) as peer,
    ):
        name = ours.create(task.examples)
        peer.call("/logistic", body)
        times = {method: [] for method in (*METHODS, "logistic")}
        for method in ("leopard", "grad2task") * 3 + ("prototype", "logistic") * 9:
            time.sleep(0.05)
            if method == "logistic":
                times[method].append(seconds(peer.call, "/logistic", body))
            else:
                times[method].append(seconds(ours.create, task.examples, method=method))
        training = seconds(peer.call, "/setfit", body)
        for method in METHODS:
            own, other, against = median(times[method]), training, "SetFit"
            if method == "prototype":
                other, against = median(times["logistic"]), "logistic regression"
            title = f"Create with `{method}`, against {against}"
            yield title, f"{own:.2f} s", f"{other:.2f} s", f"{other / own:.1f}× faster"

        edits = [
            seconds(ours.call, f"/v1/classifiers/{name}/examples", {"examples": [example]})
            for example in (task.examples[0] | {"text": x} for x in task.texts[-3:])
        ]
        own, other = median(edits), median(times["leopard"])
        title = "Add one example with `leopard`, against creating"
        yield title, f"{own:.2f} s", f"{other:.2f} s", f"{own / other:.0%}"

        runs = (ours, ours.create(task.examples)), (peer, name)
        waits = [], []
        for start in range(0, 200, 20):  # In turns, so that a change in speed meets both alike.
            for found, run in zip(waits, runs, strict=True):
                time.sleep(0.05)  # Until the other's threads have stopped spinning.
                found += latencies(*run, task.texts[start : start + 20])
        own, other = map(median, waits)
        title = "One text, median, against SetFit"
        yield title, f"{own:.1f} ms", f"{other:.1f} ms", f"{other / own:.1f}× faster"
        best = [max(bulk(*run, task) for _ in range(2)) for run in runs]
        own, other = (f"{rate:.0f}/s, {right:.1f}% right" for rate, right in best)
        yield "Bulk, against SetFit", own, other, f"{best[0][0] / best[1][0]:.1f}× faster"
        own, other = ours.stored_size(name) / MEGABYTE, peer.call("/setfit/size") / MEGABYTE
        title = "Stored weights of a `leopard` version, against SetFit"
        yield title, f"{own:.2f} MB", f"{other:.0f} MB", f"{other / own:.0f}× smaller"


def throughput(server, names, texts):
    """One thread plays all the clients on bare sockets, since they share the server's cores."""
    random, done = Random(0), 0

    def send(connection):
        body = json.dumps({"inputs": [random.choice(texts)]})
        head = f"POST /v1/classifiers/{random.choice(names)}/predict HTTP/1.1\r\nHost: localhost"
        head += f"\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        connection.sendall(f"{head}\r\n\r\n{body}".encode())

    with selectors.DefaultSelector() as waiting:
        started = time.monotonic()
        for _ in range(CLIENTS):
            send(connection := socket.create_connection(("127.0.0.1", server.port)))
            waiting.register(connection, selectors.EVENT_READ, bytearray())
        while waiting.get_map():
            for (connection, _, _, reply), _ in waiting.select():
                reply += (more := connection.recv(2**16))
                if not more or not reply.startswith(b"HTTP/1.1 200"):
                    raise RuntimeError(f"A client was answered with {bytes(reply)}.")
                if not reply.endswith(b"}]}"):
                    continue
                done += 1
                reply.clear()
                if time.monotonic() < started + LOAD_SECONDS:
                    send(connection)
                else:
                    waiting.unregister(connection)
                    connection.close()
    return done / (time.monotonic() - started)


def many_classifiers(task, options):
    with servers.handful(options.device) as server:
        names = server.copies(server.create(task.examples), CLASSIFIERS)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: server.predict(name, []), names))
        rounds = [
            [
                *(throughput(server, x, task.texts) for x in (names, names[:1])),
                bulk(server, names[0], task)[0],
            ]
            for _ in range(3)
        ]
    spread, one, in_bulk = map(median, zip(*rounds, strict=True))
    for whose, own in (("one `leopard` classifier", one), (f"{CLASSIFIERS:,} of them", spread)):
        title = f"{CLIENTS} clients of {whose}, against bulk calls to one"
        yield title, f"{own:.0f}/s", f"{in_bulk:.0f}/s", f"{own / in_bulk:.0%}"


def while_adapting(task, options):
    with servers.handful(options.device) as server:
        name, texts = server.create(task.examples), cycle(task.texts)
        idle = latencies(server, name, islice(texts, 300))[50:]
        other = server.create(task.examples, wait=0, steps=200)
        time.sleep(1)
        busy = latencies(server, name, islice(texts, 250))
        if server.call(f"/v1/classifiers/{other}", verb="GET")["status"] != "adapting":
            raise RuntimeError("The adaptation ended before the predictions did.")
    own, other = (quantiles(x, n=20)[-1] for x in (busy, idle))
    title = "One text while a classifier adapts, p95, against idle"
    yield title, f"{own:.1f} ms", f"{other:.1f} ms", f"{own / other:.1f}× the time"


def scaling(task, options):
    rows = [{"text": x, "label": y} for x, y in zip(task.texts, task.labels, strict=True)]
    size, tenth = len(task.examples), len(task.texts) // 10
    more = list(islice(cycle(rows), 10 * size))
    relabelled = [x | {"label": f"{x['label']} {i % 10}"} for i, x in enumerate(more)]
    with servers.handful(options.device) as server:
        name = server.create(task.examples)
        server.predict(name, task.texts[:tenth])
        small = seconds(server.create, task.examples)
        parts = [task.texts[i * tenth : (i + 1) * tenth] for i in range(10)]
        pairs = {
            "examples": (seconds(server.create, more), small),
            "labels, with their examples": (seconds(server.create, relabelled), small),
            "inputs": (
                seconds(server.predict, name, task.texts[: 10 * tenth]),
                fmean(seconds(server.predict, name, part) for part in parts),
            ),
        }
    for what, (own, other) in pairs.items():
        yield (
            f"Ten times the {what}",
            f"{own:.2f} s",
            f"{other:.2f} s",
            f"{own / other:.1f}× the time",
        )


def short_texts(task):
    """Endless, distinct, and short enough that the long runs take minutes."""
    random, words = (
        Random(0),
        sorted({word for text in task.texts for word in text.lower().split()}),
    )
    words = [word for word in words if word.isalpha() and len(word) < 6]
    return (" ".join(random.choices(words, k=random.randint(1, 4))) for _ in count())


def soak(task, options):
    """Each round creates, predicts, and deletes the classifier of ten rounds before."""
    texts, names, memory = short_texts(task), [], []
    with servers.handful(options.device) as server:
        for number in range(200):
            examples = [{"text": next(texts), "label": label} for label in "abc" * 2]
            names.append(server.create(examples, method=METHODS[number % 3]))
            for size in (1,) * 5 + (245,):
                server.predict(names[-1], list(islice(texts, size)))
            if number >= 10:
                server.call(f"/v1/classifiers/{names[-11]}", verb="DELETE")
            memory.append(server.memory() / MEGABYTE)
    last, warm = median(memory[-25:]), median(memory[25:50])
    title = "Memory after 50,000 predictions and 200 creates, against after a quarter"
    yield title, f"{last:.0f} MB", f"{warm:.0f} MB", f"{last / warm:.2f}×"


def whole_files(task, options):
    texts, peaks = short_texts(task), []

    def watch(server, stopped):
        while not stopped.wait(0.05):
            peaks[-1] = max(peaks[-1], server.memory() / MEGABYTE)

    with (
        servers.handful(options.device) as server,
        Client(f"http://127.0.0.1:{server.port}") as client,
    ):
        name, source = server.create(task.examples), server.folder / "rows.csv"
        calls = [seconds(server.predict, name, list(islice(texts, 1000))) for _ in range(4)]
        for rows in (10_000, 100_000):
            with source.open("w", newline="") as file:
                csv.writer(file).writerows([("id", "text"), *enumerate(islice(texts, rows))])
            peaks.append(0)
            watcher = threading.Thread(target=watch, args=(server, stopped := threading.Event()))
            watcher.start()
            try:
                rate = rows / seconds(client.label_file, name, source, server.folder / "out.csv")
            finally:
                stopped.set()
                watcher.join()
        calls += [seconds(server.predict, name, list(islice(texts, 1000))) for _ in range(4)]
    direct = 1000 / median(calls)
    title = "A file of 100,000 short rows, against bulk calls"
    yield title, f"{rate:.0f}/s", f"{direct:.0f}/s", f"{rate / direct:.0%}"
    title = "Its peak memory, against 10,000 rows"
    yield title, f"{peaks[1]:.0f} MB", f"{peaks[0]:.0f} MB", f"{peaks[1] / peaks[0]:.2f}×"
