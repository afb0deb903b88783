"""Handful in both precisions beside its peers, on one card, over HTTP."""

from contextlib import ExitStack
from itertools import count, islice
from statistics import median

from benchmarks import servers
from benchmarks.measures import bulk, latencies, seconds

PRECISIONS = ("fp32", "fast")
MANY = 1000


def on_a_card(task, options):
    body = {"examples": task.examples}
    with ExitStack() as stack:
        starting = [servers.handful(options.device, precision=x) for x in PRECISIONS]
        starting.append(servers.peers(options.peers, options.device))
        *ours, peer = servers.together(stack, starting)
        ours = dict(zip(PRECISIONS, ours, strict=True))
        # A process's first call loads kernels, for the peers as for us.
        peer.call("/logistic", body)
        logistic = median(seconds(peer.call, "/logistic", body) for _ in range(5))
        peer.call("/setfit", {"examples": task.examples[::4]})
        setfit = seconds(peer.call, "/setfit", body)
        bulk(peer, "", task)
        their_wait = median(latencies(peer, "", task.texts[:200]))
        their_rate, their_hits = max(bulk(peer, "", task) for _ in range(3))
        for precision, server in ours.items():

            def faster(what, own, other, unit="s", precision=precision):
                times = (f"{x:.2f} {unit}" for x in (own, other))
                return f"{what}, in {precision}", *times, f"{other / own:.1f}× faster"

            first = seconds(server.create, task.examples)
            yield faster("A server's first create, against SetFit", first, setfit)
            for method in ("leopard", "grad2task", "prototype"):
                own = median(seconds(server.create, task.examples, method=method) for _ in range(7))
                against = "logistic regression" if method == "prototype" else "SetFit"
                other = logistic if method == "prototype" else setfit
                yield faster(f"Create with `{method}`, against {against}", own, other)
            own = median(seconds(server.create, _many(task)) for _ in range(3))
            yield faster(f"Create from {MANY:,} examples, against SetFit from 56", own, setfit)
            name = server.create(task.examples)
            wait = median(latencies(server, name, task.texts[:500]))
            yield faster("One text, median, against SetFit", wait, their_wait, "ms")
            rate, hits = max(bulk(server, name, task) for _ in range(4))
            yield (
                f"Bulk, against SetFit, in {precision}",
                f"{rate:.0f}/s, {hits:.1f}% right",
                f"{their_rate:.0f}/s, {their_hits:.1f}% right",
                f"{rate / their_rate:.1f}× faster",
            )


def _many(task):
    """The test rows, and then the same again with a number, so that all are distinct."""
    rows = (
        {"text": f"{text} {turn}" if turn else text, "label": label}
        for turn in count()
        for text, label in zip(task.texts, task.labels, strict=True)
    )
    return list(islice(rows, MANY))
