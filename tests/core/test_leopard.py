from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from handful.core.classifier.parts import mapped
from handful.core.data.support import Support
from handful.core.errors import InputError
from handful.core.learning.methods import METHODS, Leopard, inner_loop
from handful.core.learning.methods.leopard import rate_groups
from handful.core.learning.regime import choose_regime
from handful.core.learning.run import Run
from handful.core.weights import gradients, leaves, under
from tests import tiny
from tests.derivatives import assert_gradient_is_right, slope

LEOPARD = Leopard()
ANSWERS = torch.tensor([1, 1, 2, 2, 0, 0])  # of tiny.texts, in the labels' sorted order


class Steered(Leopard):
    def __init__(self, steer):
        super().__init__()
        self.steer = lambda _: steer


def query_logits(model, adapted):
    return tiny.logits(LEOPARD, model, adapted)


def moved_weights(adapted):
    head = adapted.head
    return {**adapted.adapters.tuned, **head.projection.named("h"), **head.output.named("head")}


def with_rates(model, rate):
    part = model.parts["leopard"]
    return model.with_parts({"leopard": part | {"step_rates": part["step_rates"] * 0 + rate}})


def trainable(model):
    """The outer loop's weights: θ, φ, ψ and α."""
    return {**model.frozen, **model.learned("leopard")}


def recorded_directions(model):
    steer, directions = LEOPARD.steer(model), []

    def record(gradient):
        directions.append(steer(gradient))
        return directions[-1]

    Steered(record).adapt(model, tiny.support(model), Run())
    return directions


def outer_loss(model, directions=None):
    def loss_of(weights):
        changed = model.with_parts({"leopard": weights})
        replay = iter(directions or ())
        steer = (lambda _: next(replay)) if directions else LEOPARD.steer(model)
        adapted = Steered(steer).adapt(changed, tiny.support(model), Run())
        return F.cross_entropy(query_logits(changed, adapted), ANSWERS)

    return loss_of


def test_zero_rates_reproduce_the_generated_classifier(model):
    support = tiny.support(model)
    generated = query_logits(model, Leopard(0).adapt(model, support, Run()))
    still = LEOPARD.adapt(with_rates(model, 0), support, Run())
    assert_close(query_logits(model, still), generated)
    assert not torch.allclose(query_logits(model, LEOPARD.adapt(model, support, Run())), generated)


def test_the_residual_form_starts_as_the_prototype_classifier(backbone):
    model = tiny.new_model(backbone)
    support, prototype = tiny.support(model), METHODS["prototype"]
    head = prototype.adapt(model, support, Run())
    expected = tiny.logits(prototype, model, head)
    assert_close(query_logits(model, Leopard(0).adapt(model, support, Run())), expected)


def test_steps_leave_g_and_the_layers_below_nu_alone_and_the_outer_gradient_reaches_them(
    backbone, form
):
    model = tiny.shaken(tiny.new_model(backbone, form, leopard={"nu": 2}))
    weights = trainable(model)
    adapted = moved_weights(LEOPARD.adapt(model, tiny.support(model), Run()))
    moved = {name for name, x in adapted.items() if name in weights and not x.equal(weights[name])}
    low = under(weights, "layer.0.", "layer.1.", "embeddings.")
    norms = {name for name in low if "_norm." in name}
    assert moved & set(low) == (norms if form == "published" else set())
    assert {"layer.2.adapter.0.up.weight", "h.1.weight"} <= moved
    assert ("layer.2.expand.weight" in moved) == (form == "published")
    assert not under(adapted, "g.")

    free = leaves(weights)
    outer = gradients(outer_loss(model)(free), free)
    assert all(outer[x].any() for x in ("g.0.weight", "g.1.weight", "layer.0.adapter.1.up.weight"))
    assert outer["layer.0.expand.weight"].any()


@pytest.mark.parametrize(
    "prefixes", [("layer.", "embeddings."), ("h.",), ("g.",), ("step_rates",)], ids="θφψα"
)
def test_outer_gradients_match_finite_differences_with_the_directions_fixed(model, prefixes):
    weights = trainable(model)
    loss_of = outer_loss(model, recorded_directions(model))
    assert_gradient_is_right(loss_of, weights, list(under(weights, *prefixes)))


def test_the_outer_gradient_is_first_order(model):
    weights = trainable(model)
    exact, numerical = slope(outer_loss(model), weights, list(under(weights, "layer.")))
    assert exact != pytest.approx(numerical, rel=1e-4)


def test_a_rate_gradient_is_minus_the_query_gradient_along_its_direction(backbone, form):
    model = tiny.shaken(tiny.new_model(backbone, form, leopard={"regenerate": False}))
    directions, free = recorded_directions(model), leaves(trainable(model))
    found = gradients(outer_loss(model, directions)(free), free)["step_rates"]

    adapted = mapped(
        LEOPARD.adapt(model, tiny.support(model), Run()), lambda x: x.detach().requires_grad_()
    )
    loss = F.cross_entropy(query_logits(model, adapted), ANSWERS)
    query = gradients(loss, moved_weights(adapted))
    expected = torch.zeros_like(found)
    for step, direction in enumerate(directions):
        assert torch.nn.utils.get_total_norm(direction.values()) <= 1 + 1e-9
        for row, names in enumerate(rate_groups(model).values()):
            expected[row, step] -= sum((query[name] * direction[name]).sum() for name in names)
    assert expected.abs().min() > 0
    assert_close(found, expected)


def test_one_small_step_lowers_its_batch_loss(backbone, form):
    model = tiny.shaken(tiny.new_model(backbone, form, leopard={"regenerate": False}))
    model, batch = with_rates(model, 1e-4), tiny.support(model, each=2)
    before, after = (
        F.cross_entropy(
            tiny.logits(LEOPARD, model, weights, batch.texts),
            torch.tensor(batch.targets),
        )
        for weights in (Leopard(steps).adapt(model, batch, Run()) for steps in (0, 1))
    )
    assert after < before


def test_more_steps_than_g_share_the_rate_sets_evenly(model):
    schedule = Leopard(12).schedule(model.spec.leopard, tiny.support(model), Run())
    assert schedule == [(0, 1)] * 4 + [(1, 1)] * 4 + [(2, 1)] * 4


def test_published_fine_tuning_warms_up_and_decays_through_the_rate_sets(backbone):
    model = tiny.new_model(backbone, "published", leopard={"epochs": 15})
    support = tiny.support(model)
    rate_sets, factors = zip(*LEOPARD.schedule(model.spec.leopard, support, Run()), strict=True)
    assert rate_sets == (0,) * 10 + (1,) * 10 + (2,) * 10
    assert factors[:5] == pytest.approx([0, 1 / 3, 2 / 3, 0.9, 1 - 4 / 30])
    assert len(LEOPARD.schedule(model.spec.leopard, support, Run(dropout=True))) == 3


def test_the_published_form_has_a_rate_for_each_part(backbone):
    layers = ["layer.0", "layer.1", "layer.2"]
    expected = ["embeddings", *layers, "pooler", "h.0", "h.1", "head"]
    assert list(rate_groups(tiny.new_model(backbone, "published"))) == expected


def test_steps_are_refused_past_the_limit_and_by_other_methods():
    with pytest.raises(InputError, match="0 to 200"):
        LEOPARD.with_steps(201)
    with pytest.raises(InputError, match="only leopard"):
        METHODS["prototype"].with_steps(1)


@pytest.mark.parametrize(
    ("counts", "stepped"),
    [((3, 9, 9), {0, 1, 2}), ((3, 10, 9), {1, 2}), ((8, 60, 7), {0, 1}), ((3, 60, 3), set())],
)
def test_an_outnumbered_class_sits_out_the_steps(backbone, counts, stepped):
    model, seen = tiny.new_model(backbone), set()
    whole = Support.of(tiny.examples(each=max(counts), noise=9), model.backbone.tokenizer, 32)
    classes = zip(whole.by_class(), counts, strict=True)
    support = whole.take([row for rows, count in classes for row in rows[:count]])

    class Watched(Leopard):
        def gradient(self, model, start, adapted, batch, random):
            seen.update(batch.targets)
            return super().gradient(model, start, adapted, batch, random)

    method = choose_regime(model, Watched(), support, texts=0).applied_to(Watched())
    assert len(method.fit(model, support).head.output.bias) == 3
    assert seen == stepped


def test_a_step_taken_in_halves_has_the_gradient_of_the_whole(backbone, monkeypatch, request):
    model = tiny.shaken(tiny.new_model(backbone, precision=torch.float32))
    support, found, watched = tiny.support(model), [], []
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)

    def note(gradient):
        found.append(gradient)
        return gradient

    halves = Mock(side_effect=inner_loop.on_half_the_threads)
    monkeypatch.setattr(inner_loop, "on_half_the_threads", halves)
    for least in (10**12, 0):
        monkeypatch.setattr(inner_loop, "LEAST_WORK_TO_HALVE", least)
        watched.append([])
        Steered(note).fit(model, support, Run(watch=watched[-1].append))
    steps = model.spec.leopard.steps
    assert halves.call_count == steps
    assert_close(found[steps], found[0], atol=1e-5, rtol=1e-3)
    assert watched[0] == watched[1]
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == 2
