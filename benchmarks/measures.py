"""Each function measures over HTTP, and yields rows: (measure, ours, the other, the ratio)."""

import csv
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from random import Random
from statistics import fmean, median, quantiles

from benchmarks import servers
from handful.client import Client

METHODS = ("leopard", "grad2task", "prototype")
CLIENTS, CLASSIFIERS, LOAD_SECONDS = 32, 1000, 6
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

        runs = {"fp32": (ours, name), "SetFit": (peer, name)}
        with servers.handful("cpu", precision="fast") as rough:
            runs["fast"] = (rough, rough.create(task.examples))
            own = median(seconds(rough.create, task.examples) for _ in range(5))
            title = "Create with `leopard` in `fast`, against SetFit"
            yield title, f"{own:.2f} s", f"{training:.2f} s", f"{training / own:.1f}× faster"
            # In turns, so that a change in the machine's speed meets all alike.
            waits = {kind: [] for kind in runs}
            for start in range(0, 300, 10):
                for kind, run in runs.items():
                    time.sleep(0.05)  # Until the others' threads have stopped spinning.
                    waits[kind] += latencies(*run, task.texts[start : start + 10])
            rounds = [{kind: bulk(*run, task) for kind, run in runs.items()} for _ in range(2)]
        for kind in ("fp32", "fast"):
            own, other = median(waits[kind]), median(waits["SetFit"])
            title = f"One text in `{kind}`, median, against SetFit"
            yield title, f"{own:.1f} ms", f"{other:.1f} ms", f"{other / own:.2f}× faster"
        best = {kind: max(found[kind] for found in rounds) for kind in runs}
        for kind in ("fp32", "fast"):
            own, other = (f"{best[x][0]:.0f}/s, {best[x][1]:.1f}% right" for x in (kind, "SetFit"))
            ratio = f"{best[kind][0] / best['SetFit'][0]:.1f}× faster"
            yield f"Bulk in `{kind}`, against SetFit", own, other, ratio
        own, other = ours.stored_size(name) / MEGABYTE, peer.call("/setfit/size") / MEGABYTE
        title = "Stored weights of a `leopard` version, against SetFit"
        yield title, f"{own:.2f} MB", f"{other:.0f} MB", f"{other / own:.0f}× smaller"


def throughput(server, names, texts):
    deadline = time.monotonic() + LOAD_SECONDS

    def client(number):
        random, done = Random(number), 0
        while time.monotonic() < deadline:
            done += len(server.predict(random.choice(names), [random.choice(texts)]))
        return done

    started = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(client, range(CLIENTS))) / (time.monotonic() - started)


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
    spread, *others = map(median, zip(*rounds, strict=True))
    for against, other in zip(("one", "bulk calls to one"), others, strict=True):
        title = f"{CLIENTS} clients over {CLASSIFIERS:,} `leopard` classifiers, against {against}"
        yield title, f"{spread:.0f}/s", f"{other:.0f}/s", f"{spread / other:.0%}"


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
