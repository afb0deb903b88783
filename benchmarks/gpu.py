"""Handful in both precisions beside sentence-transformers in the same, on one card, over HTTP."""

from contextlib import ExitStack
from itertools import count, islice
from statistics import median

from benchmarks import servers
from benchmarks.measures import METHODS, bulk, latencies, seconds

PRECISIONS = {"fp32": "float32", "fast": "bfloat16"}
MANY = 1000


def on_a_card(task, options):
    with ExitStack() as stack:
        starting = [servers.handful(options.device, precision=x) for x in PRECISIONS]
        starting += [
            servers.card_peer(options.peers, options.device, x) for x in PRECISIONS.values()
        ]
        running = servers.together(stack, starting)
        for precision, ours, peer in zip(PRECISIONS, running, running[2:], strict=False):
            for title, *figures in _compared(task, ours, peer):
                yield f"{title}, in `{precision}`", *figures


def _compared(task, ours, peer):
    yield "A server's first create", f"{seconds(ours.create, task.examples):.2f} s", "", ""
    peer.create(task.examples)
    for method in METHODS:
        own = median(seconds(ours.create, task.examples, method=method) for _ in range(5))
        other = median(seconds(peer.create, task.examples) for _ in range(3))
        yield f"Create with `{method}`", f"{own:.2f} s", f"{other:.2f} s", f"{other / own:.2f}×"
    yield f"Create from {MANY:,} examples", f"{seconds(ours.create, _many(task)):.2f} s", "", ""

    name, waits, rates = ours.create(task.examples), ([], []), ([], [])
    for turn in range(5):
        for server, own_waits, own_rates in zip((ours, peer), waits, rates, strict=True):
            own_waits += latencies(server, name, task.texts[40 * turn : 40 * (turn + 1)])
            own_rates.append(bulk(server, name, task))
    own, other = map(median, waits)
    yield "One text", f"{own:.1f} ms", f"{other:.1f} ms", f"{other / own:.2f}×"
    own, other = (sorted(x)[len(x) // 2] for x in rates)
    figures = (f"{rate:,.0f}/s, {hits:.1f}% right" for rate, hits in (own, other))
    yield "Bulk", *figures, f"{own[0] / other[0]:.2f}×"


def _many(task):
    """The test rows, and then the same again with a number, so that all are distinct."""
    rows = (
        {"text": f"{text} {turn}" if turn else text, "label": label}
        for turn in count()
        for text, label in zip(task.texts, task.labels, strict=True)
    )
    return list(islice(rows, MANY))
