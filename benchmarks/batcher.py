"""The batcher alone, in this process, since a GPU outruns one event loop's HTTP."""

import time
from contextlib import closing
from itertools import cycle, islice
from statistics import median

from benchmarks.measures import CLASSIFIERS
from handful.core.classifier import codec
from handful.core.classifier.parts import mapped
from handful.core.data.examples import Example
from handful.core.data.tokens import Text
from handful.core.devices import choose_device, choose_precision, usable_cores
from handful.core.learning.build import build
from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods.leopard import Leopard
from handful.core.learning.model import Model
from handful.core.learning.plan import DEFAULT_MAX_TOKENS, Plan
from handful.core.runtime.engines import Engines
from handful.core.runtime.readout import Readout
from handful.service.serving.batcher import Batcher


def through_batcher(task, options):
    device = choose_device(options.device)
    for name, precision in [("fp32", "fp32"), *[("fast", "auto")] * (device.type == "cuda")]:
        model = Model.load(Checkpoint.load(), device, choose_precision(precision, device))
        spread, single = _rates(task, model, rounds=2 if device.type == "cpu" else 15)
        title = f"Texts through the batcher in {name}, {CLASSIFIERS:,} classifiers, against one"
        yield title, f"{spread:.0f}/s", f"{single:.0f}/s", f"{spread / single:.0%}"


def _rates(task, model, rounds):
    """From texts to each one's logits and scope on the CPU, one call a text."""
    plan, engines = Plan(Leopard(), DEFAULT_MAX_TOKENS), Engines(usable_cores())
    stored = codec.to_bytes(build(model, plan, [Example(**x) for x in task.examples]).classifier)
    classifier = codec.from_bytes(stored)
    adapters = mapped(classifier.adapters, lambda x: x.to(model.device))
    encoder = plan.method.encoder(model, adapters)
    # Each copy has weights of its own, as any other classifier would.
    copies = [
        (engines.compile(model, encoder), Readout.of(classifier, model.device))
        for _ in range(CLASSIFIERS)
    ]
    texts = [Text(text) for text in islice(cycle(task.texts), CLASSIFIERS)]

    def rate(classifiers):
        started = time.perf_counter()
        calls = zip(cycle(classifiers), plan.tokenise(model, texts))
        futures = [batcher.submit(own, [tokens], readout) for (own, readout), tokens in calls]
        done = len([future.result() for future in futures])
        return done / (time.perf_counter() - started)

    with closing(Batcher()) as batcher:
        found = [[rate(x) for x in (copies, copies[:1])] for _ in range(rounds)]
    return map(median, zip(*found, strict=True))
