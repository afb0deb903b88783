"""Handful in both precisions beside the same encoder on OpenVINO, over HTTP."""

import time
from contextlib import ExitStack
from itertools import cycle, islice
from statistics import median

import torch

from benchmarks import servers
from benchmarks.measures import latencies, seconds
from handful.core.data.tokens import Text
from handful.core.devices import choose_precision
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.model import CPU, Model

LONG_TOKENS, LONG_TEXTS = 200, 64
BULK_TEXTS, ROUNDS = 500, 7


def against_openvino(task, options):
    quickest = "bf16" if choose_precision("auto", CPU) == torch.bfloat16 else "f32"
    long = _long_texts(task)
    for ours, theirs in (("fp32", "f32"), ("fast", quickest)):
        with ExitStack() as stack:
            pair = servers.handful("cpu", precision=ours), servers.openvino(options.peers, theirs)
            runs = [(x, x.create(task.examples)) for x in servers.together(stack, pair)]
            against = f"in `{ours}`, against OpenVINO in {theirs}"

            waits = [[], []]
            for start in range(0, 400, 20):
                for found, run in _in_turns(waits, runs):
                    found += latencies(*run, task.texts[start : start + 20])
            own, other = map(median, waits)
            yield f"One text {against}", f"{own:.1f} ms", f"{other:.1f} ms", f"{other / own:.2f}×"

            for title, texts in (("Bulk", task.texts[:BULK_TEXTS]), ("Bulk of 200 tokens", long)):
                rates = [[], []]
                for _ in range(ROUNDS):
                    for found, (server, name) in _in_turns(rates, runs):
                        found.append(len(texts) / seconds(server.predict, name, texts))
                own, other = map(median, rates)
                yield f"{title} {against}", f"{own:.0f}/s", f"{other:.0f}/s", f"{own / other:.2f}×"


def _in_turns(results, runs):
    """So that a change in the machine's speed meets both alike."""
    for pair in zip(results, runs, strict=True):
        time.sleep(0.05)  # Until the other's threads have stopped spinning.
        yield pair


def _long_texts(task):
    """The task's words, in texts of LONG_TOKENS tokens or a word more."""
    tokenizer = Model.load(Checkpoint.load()).backbone.tokenizer
    words, texts = cycle(word for text in task.texts for word in text.split()), []
    for _ in range(LONG_TEXTS):
        text = " ".join(islice(words, LONG_TOKENS // 2))
        while len(tokenizer([Text(text)], 2 * LONG_TOKENS)[0]) < LONG_TOKENS:
            text += f" {next(words)}"
        texts.append(text)
    return texts
