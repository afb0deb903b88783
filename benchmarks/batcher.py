"""The batcher alone, in this process, since a GPU outruns one event loop's HTTP."""

import time
from contextlib import closing
from itertools import cycle, islice

import torch

from benchmarks.measures import CLASSIFIERS
from handful.core.checkpoint import Checkpoint
from handful.core.devices import choose_device, usable_cores
from handful.core.examples import Example
from handful.core.fitted import Fitted
from handful.core.making import DEFAULT_MAX_TOKENS, Plan, make
from handful.core.methods.leopard import Leopard
from handful.core.model import Model
from handful.core.runtime.engines import Engines
from handful.core.tokens import Text
from handful.service.serving.batcher import Batcher


def through_batcher(task, options):
    device = choose_device(options.device)
    model, engines = Model.load(Checkpoint.load(), device), Engines(device, usable_cores())
    plan = Plan(Leopard(), DEFAULT_MAX_TOKENS)
    stored = make(model, plan, [Example(**x) for x in task.examples]).fitted.to_bytes()
    copies = (Fitted.from_bytes(stored, device).weights for _ in range(CLASSIFIERS))
    bounds = [engines.bind(model, plan.method.encoder(model, weights)) for weights in copies]
    texts = [Text(text) for text in islice(cycle(task.texts), CLASSIFIERS)]

    def rate(classifiers):
        started = time.perf_counter()
        calls = zip(cycle(classifiers), plan.tokenise(model, texts))
        futures = [batcher.submit(bound, [tokens]) for bound, tokens in calls]
        # Copying the features home waits for the card to finish.
        done = len(torch.cat([future.result() for future in futures]).cpu())
        return done / (time.perf_counter() - started)

    with closing(Batcher()) as batcher:
        rounds = [[rate(x) for x in (bounds, bounds[:1])] for _ in range(2)]
    spread, single = map(max, zip(*rounds, strict=True))
    title = f"Single texts through the batcher, {CLASSIFIERS:,} classifiers mixed, against one"
    yield title, f"{spread:.0f}/s", f"{single:.0f}/s", f"{spread / single:.0%}"
