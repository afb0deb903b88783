"""What holds for every method, in both its shipped and its published form."""

from dataclasses import FrozenInstanceError, replace
from random import Random

import pytest
import torch
from torch.testing import assert_close

from handful.core.classifier import codec
from handful.core.classifier.parts import tensors_of
from handful.core.data.examples import Example
from handful.core.data.support import Support
from handful.core.errors import InputError
from handful.core.learning.build import build
from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.learning.plan import Plan
from handful.core.learning.run import Run
from tests import tiny


@pytest.fixture(params=list(METHODS))
def method(request):
    return METHODS[request.param]


def logits(method, model, support):
    return tiny.logits(method, model, method.adapt(model, support, Run()))


@pytest.fixture(params=["prototype", "leopard"])
def head_only(request):
    method = METHODS[request.param]
    return method.with_steps(0) if method.name == "leopard" else method


def test_reordering_the_examples_of_a_head_changes_nothing(model, head_only):
    support = tiny.support(model, each=2)
    shuffled = support.take(Random(1).sample(range(6), 6))
    assert_close(logits(head_only, model, shuffled), logits(head_only, model, support))


def test_permuting_the_classes_permutes_the_logits(model, head_only):
    support, new_index = tiny.support(model, each=2), [2, 0, 1]
    permuted = replace(
        support,
        targets=[new_index[target] for target in support.targets],
        names={new_index[target]: name for target, name in support.names.items()},
    )
    assert_close(
        logits(head_only, model, permuted)[:, new_index], logits(head_only, model, support)
    )


@pytest.mark.parametrize(("classes", "each"), [(2, 1), (2, 9), (11, 1), (11, 3)])
def test_one_model_takes_any_number_of_classes_and_examples(model, method, classes, each):
    fitted = method.fit(model, tiny.support(model, tiny.KEYWORDS[:classes], each))
    found = tiny.logits(method, model, fitted, tiny.texts(model))
    assert found.shape == (6, classes)
    assert found.isfinite().all()


def test_a_query_ignores_padding_and_its_neighbours(model, method):
    fitted, texts = method.fit(model, tiny.support(model)), tiny.texts(model)
    assert len(set(map(len, texts))) > 1
    alone = torch.cat([tiny.logits(method, model, fitted, [text]) for text in texts])
    assert_close(tiny.logits(method, model, fitted, texts), alone)


def test_fitting_leaves_the_shared_weights_and_random_state_untouched(model, method):
    shared = [x for weights in (model.frozen, *model.parts.values()) for x in weights.values()]
    before, state = [x.clone() for x in shared], torch.get_rng_state()
    fitted = method.fit(model, tiny.support(model))
    assert all(torch.equal(a, b) and a.grad is None for a, b in zip(shared, before, strict=True))
    assert torch.equal(torch.get_rng_state(), state)
    assert not {x.data_ptr() for x in tensors_of(fitted)} & {x.data_ptr() for x in shared}


def test_a_fitted_value_is_immutable(model, method):
    fitted = method.fit(model, tiny.support(model))
    with pytest.raises(TypeError):
        fitted.adapters.tuned["h.0.bias"] = torch.zeros(3)
    with pytest.raises(FrozenInstanceError):
        fitted.head = None


def test_the_same_examples_in_any_order_give_the_same_bytes(model, method):
    examples = tiny.examples(each=5)
    first, second = (
        codec.to_bytes(build(model, Plan(method, 32), order).classifier)
        for order in (examples, examples[::-1])
    )
    assert first == second


def test_stored_weights_give_exactly_the_answers_of_fresh_ones(backbone, form, method):
    model = tiny.shaken(tiny.new_model(backbone, form, torch.float32))
    fitted, texts = build(model, Plan(method, 32), tiny.examples()).classifier, tiny.texts(model)
    stored, reloaded = codec.from_bytes(codec.to_bytes(fitted)), Model.load(model.checkpoint())
    assert stored.labels == fitted.labels
    assert torch.equal(
        tiny.logits(method, reloaded, stored, texts), tiny.logits(method, model, fitted, texts)
    )


def test_identical_texts_under_two_labels_give_finite_weights(model, method):
    examples = [Example("rain", label) for label in ("golf", "tennis") for _ in range(3)]
    fitted = method.fit(model, Support.of(examples, model.backbone.tokenizer, 32))
    assert all(x.isfinite().all() for x in tensors_of(fitted))


def test_one_label_is_refused(model):
    with pytest.raises(InputError, match="at least two labels"):
        tiny.support(model, ["rain"])


@pytest.mark.cuda
def test_cuda_agrees_with_the_cpu(backbone, form, method):
    checkpoint = tiny.shaken(tiny.new_model(backbone, form)).checkpoint()
    cpu, cuda = (Model.load(checkpoint, torch.device(name)) for name in ("cpu", "cuda"))
    plan, texts = Plan(method, tiny.MAX_TOKENS), tiny.texts(cpu)
    made_here, made_there = (build(x, plan, tiny.examples()).classifier for x in (cpu, cuda))
    expected = tiny.logits(method, cpu, made_here, texts).softmax(1)
    assert_close(
        tiny.logits(method, cuda, made_there, texts).softmax(1).cpu(), expected, atol=0.01, rtol=0
    )
    brought_home = codec.from_bytes(codec.to_bytes(made_there))
    assert_close(
        tiny.logits(method, cpu, brought_home, texts).softmax(1), expected, atol=0.01, rtol=0
    )
