"""How the cost of stored texts grows with their number."""

import csv
import threading
from itertools import islice

from benchmarks import servers
from benchmarks.measures import MEGABYTE, seconds, short_texts
from handful.client import Client


def stored_texts(task, options):
    """From a file to counts by segment, which embeds and predicts every text."""
    texts, sizes = short_texts(task), (options.texts // 10, options.texts)
    with (
        servers.handful(options.device) as server,
        Client(f"http://127.0.0.1:{server.port}") as client,
    ):
        client.create("warm", labels=sorted(set(task.labels)), texts=list(islice(texts, 100)))
        few, many = (_one_pile(server, client, task, islice(texts, x), f"n{x}") for x in sizes)
    for (title, unit), small, large in zip(TITLES, few, many, strict=True):
        title = f"{title}, {sizes[1]:,} stored texts against {sizes[0]:,}"
        yield title, f"{large:.1f} {unit}", f"{small:.1f} {unit}", f"{large / small:.1f}×"


TITLES = (
    ("From a file to counts", "s"),
    ("Of that, to the first version", "s"),
    ("Suggestions after an edit", "s"),
    ("Peak memory", "MB"),
)


def _one_pile(server, client, task, texts, name):
    source, peak, stopped = server.folder / "rows.csv", [0], threading.Event()
    with source.open("w", newline="") as file:
        rows = ((text, "NSEW"[row % 4]) for row, text in enumerate(texts))
        csv.writer(file).writerows([("text", "region"), *rows])

    def watch():
        while not stopped.wait(0.05):
            peak[0] = max(peak[0], server.memory() / MEGABYTE)

    client.create(name, labels=sorted(set(task.labels)))
    (watcher := threading.Thread(target=watch)).start()
    try:
        ready = seconds(client.add_texts, name, source)
        whole = ready + seconds(client.counts, name, "region")
        client.label_texts(name, [{"id": x.id, "label": x.suggested} for x in client.suggest(name)])
        suggesting = seconds(client.suggest, name)
    finally:
        stopped.set()
        watcher.join()
    return whole, ready, suggesting, peak[0]
