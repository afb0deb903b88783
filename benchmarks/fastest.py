"""Handful in both precisions beside the same encoder on OpenVINO, over HTTP."""

import time
from contextlib import ExitStack
from itertools import cycle, islice
from statistics import median

import torch

from benchmarks import servers
from benchmarks.limits import arithmetic_limit, operations
from benchmarks.measures import latencies, seconds
from handful.core.data.tokens import Text
from handful.core.devices import choose_precision, usable_cores
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.model import CPU, Model
from handful.core.runtime.engines import Engines

LONG_TOKENS, LONG_TEXTS, SENTENCE_WORDS = 200, 24, 16
SINGLE_TEXTS, BULK_TEXTS, ROUNDS = 200, 400, 3


def against_openvino(task, options):
    model = Model.load(Checkpoint.load())
    quickest = "bf16" if choose_precision("auto", CPU) == torch.bfloat16 else "f32"
    rivals = {"fp32": "f32", "fast": quickest}
    with ExitStack() as stack:
        wanted = {x: servers.handful("cpu", precision=x) for x in rivals}
        wanted |= {x: servers.openvino(options.peers, x) for x in rivals.values()}
        started = dict(zip(wanted, servers.together(stack, wanted.values()), strict=True))
        runs = {name: (x, x.create(task.examples)) for name, x in started.items()}

        waits = {name: [] for name in runs}
        for start in range(0, SINGLE_TEXTS, 20):
            for name, run in _in_turns(runs):
                waits[name] += latencies(*run, task.texts[start : start + 20])
        for ours, theirs in rivals.items():
            own, other = median(waits[ours]), median(waits[theirs])
            title = f"One text in `{ours}`, against OpenVINO in {theirs}"
            yield title, f"{own:.1f} ms", f"{other:.1f} ms", f"{other / own:.2f}×"
        yield _outside_the_encoder(model, *runs["fast"], task.texts[:SINGLE_TEXTS])

        rates = _rates(runs, texts := task.texts[:BULK_TEXTS])
        yield from _compared("Bulk", rates, rivals)
        work = operations(model, texts) / len(texts) / 1e9
        for ours in rivals:
            own, limit = rates[ours] * work, arithmetic_limit(int8=ours != "fp32") / 1e9
            title = f"Bulk in `{ours}`, against the arithmetic limit"
            yield title, f"{own:.0f} GOP/s", f"{limit:.0f} GOP/s", f"{own / limit:.0%}"

        # The peer reads a text whole. By default Handful also reads each of its passages.
        runs["passages"] = runs["fast"]
        for x in rivals:
            runs[x] = started[x], started[x].create(task.examples, long_text="truncate")
        rates = _rates(runs, _long_texts(model, task))
        yield from _compared("Bulk of 200 tokens", rates, rivals)
        yield from _compared(
            "The same with passages,", {**rates, "fast": rates["passages"]}, {"fast": quickest}
        )


def _rates(runs, texts):
    rates = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, (server, classifier) in _in_turns(runs):
            rates[name].append(len(texts) / seconds(server.predict, classifier, texts))
    return {name: median(found) for name, found in rates.items()}


def _compared(what, rates, rivals):
    for ours, theirs in rivals.items():
        own, other = rates[ours], rates[theirs]
        title = f"{what} in `{ours}`, against OpenVINO in {theirs}"
        yield title, f"{own:.0f}/s", f"{other:.0f}/s", f"{own / other:.2f}×"


def _outside_the_encoder(model, server, name, texts):
    """The same texts over HTTP and through an engine here. The client's own time is included."""
    base, tokenizer = Engines(usable_cores(), int8=True).base(model), model.backbone.tokenizer
    whole, inside = [], []
    for start in range(0, len(texts), 20):
        whole += latencies(server, name, part := texts[start : start + 20])
        tokens = tokenizer(list(map(Text, part)), LONG_TOKENS)
        inside += [1000 * seconds(base.engine.pool, {base: [x]}) for x in tokens]
    own, other = median(x - y for x, y in zip(whole, inside, strict=True)), median(inside)
    title = "One text's time outside the encoder in `fast`, against inside"
    return title, f"{own:.2f} ms", f"{other:.2f} ms", f"{own / other:.0%}"


def _in_turns(runs):
    """So that a change in the machine's speed meets all alike."""
    for pair in runs.items():
        time.sleep(0.05)  # Until the other's threads have stopped spinning.
        yield pair


def _long_texts(model, task):
    """The task's words, in sentences, in texts of LONG_TOKENS tokens or a word more."""
    plain = cycle(word for text in task.texts for word in text.split())
    words = (x + "." * (n % SENTENCE_WORDS == 0) for n, x in enumerate(plain, 1))
    texts = []
    for _ in range(LONG_TEXTS):
        text = " ".join(islice(words, LONG_TOKENS // 2))
        while len(model.backbone.tokenizer([Text(text)], 2 * LONG_TOKENS)[0]) < LONG_TOKENS:
            text += f" {next(words)}"
        texts.append(text)
    return texts
