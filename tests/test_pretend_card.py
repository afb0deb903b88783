"""What a GPU would refuse or report, found without one."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.testing import assert_close

from handful.core import devices
from handful.core.backbones.fixed import FixedEncoder
from handful.core.classifier import codec
from handful.core.classifier.answers import Outputs, score
from handful.core.classifier.parts import mapped
from handful.core.errors import DeviceError
from handful.core.learning.advice import Advice
from handful.core.learning.build import build
from handful.core.learning.counting import estimate_shares
from handful.core.learning.late_labels import Answered
from handful.core.learning.methods import METHODS
from handful.core.learning.model import BASE, CPU, Model
from handful.core.learning.plan import Plan
from handful.core.learning.pool import Pool
from handful.core.reader.asking import Prepared, features_of
from handful.core.reader.questions import Choice
from handful.core.runtime.engines import Engines
from handful.core.runtime.readout import Readout, read
from handful.core.runtime.torch_engine import _halving
from handful.core.trust.counts import Census
from tests import tiny
from tests.card import CARD, PretendCard, on_card


@pytest.fixture(autouse=True)
def no_graphs(monkeypatch):
    """Only a real card records them. Without them, the same functions are called directly."""
    monkeypatch.setattr("handful.core.backbones.fixed.Graphs", lambda _: None)
    pull = FixedEncoder.pull

    def on_the_card(self, adapters, table, towards):
        with PretendCard():
            return pull(self, adapters, table, towards.to(CARD))

    monkeypatch.setattr(FixedEncoder, "pull", on_the_card)


LABELS = tiny.KEYWORDS[:3]
PILE = tiny.examples(LABELS, 10, seed=5)
# Examples a label, the plan's options, and whether there are unlabelled texts.
BUILDS = {
    "few examples": (4, {}, False),
    "tags": (4, {"multi_label": True}, False),
    "names": (0, {"labels": LABELS}, False),
    "texts": (5, {}, True),
    "an empty label and texts": (5, {"labels": ["golf"]}, True),
    "an empty tag and texts": (5, {"labels": ["golf"], "multi_label": True}, True),
    "a reserve": (140, {}, False),
}
FULL_CARD = [
    "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
    "cusolver error: CUSOLVER_STATUS_INTERNAL_ERROR, when calling `cusolverDnCreate(handle)`.",
    "cusolver error: CUSOLVER_STATUS_ALLOC_FAILED, when calling `cusolverDnXpotrf(...)`.",
    "CUDA error: out of memory",
]

pytestmark = pytest.mark.usefixtures("tiny_world")


@pytest.fixture(scope="module", params=tiny.FORMS)
def weights(request, backbone):
    return tiny.shaken(tiny.new_model(backbone, request.param), size=0.02).checkpoint()


def test_the_pretend_card_refuses_what_a_real_one_does():
    with PretendCard():
        here, there = torch.ones(3), torch.ones(3, device=CARD)
        assert (there * torch.tensor(2))[torch.arange(2)].device == CARD
        assert here.to(there).device == there.new_zeros(2).device == CARD
        assert (there.cpu() + here).device == CPU
        for fault in (
            lambda: here + there[None].exp(),
            lambda: torch.cat([there, here]),
            lambda: here[there.long()],
            lambda: there.index_copy(0, torch.arange(3), there),
        ):
            with pytest.raises(RuntimeError, match="two devices"):
                fault()
        with pytest.raises(TypeError):
            there.numpy()


def pile_features(model):
    """On the CPU, as stored ones are."""
    tokens = model.backbone.tokenizer([x.input for x in PILE], tiny.MAX_TOKENS)
    return Engines(1).base(model)(tokens).cpu()


def built_and_served(model, method, shots, options, with_texts):
    plan = Plan(METHODS[method], tiny.MAX_TOKENS, **options)
    texts = pile_features(model) if with_texts else None
    built = build(model, plan, tiny.examples(LABELS, shots, noise=8), texts=texts)
    assert on_card(built.classifier.head.output.weight) == (model.device == CARD)
    assert built.quality.tested == len(built.fit.rows)
    assert built.tested.to_bytes()
    stored = codec.from_bytes(codec.to_bytes(built.classifier))
    placed = mapped(stored, lambda x: x.to(model.device))
    encoder = Engines(1).compile(model, plan.method.encoder(model, placed.adapters))
    features = encoder(tiny.texts(model))
    outputs = read([Readout.of(stored, model.device)] * 2, features, [3, 3])[0]
    chances = score(stored, outputs).chances
    assert_close(score(placed, Outputs.of(placed, features[:3])).chances.cpu(), chances)
    return chances


@pytest.mark.parametrize("kind", BUILDS)
@pytest.mark.parametrize("method", METHODS)
def test_no_build_or_prediction_mixes_devices(weights, method, kind, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 0))
    with PretendCard():
        chances = built_and_served(Model.load(weights, CARD), method, *BUILDS[kind])
    assert chances.isfinite().all()


def test_neither_the_readers_advice_nor_a_question_mixes_devices(weights):
    examples, scores = tiny.examples(LABELS, 2), torch.eye(3).repeat_interleave(10, 0)
    with PretendCard():
        model = Model.load(weights, CARD)
        texts = pile_features(model)
        advice = Advice(LABELS, texts, scores, {examples[0].input: scores[0]})
        plan = Plan(METHODS[BASE], tiny.MAX_TOKENS, advice=advice)
        assert build(model, plan, examples, texts=texts).regime.reader
        encode = Engines(1).base(model)
        prepared = Prepared.of(Choice(type="choice", criteria=dict.fromkeys(LABELS)), model, encode)
        [logits] = prepared.name_logits(features_of(model, encode, ["refund"]))
        assert sum(prepared.chances({0: 1.0}, logits)) == pytest.approx(1)


@pytest.mark.parametrize("multi_label", [False, True])
def test_no_suggestion_count_or_topic_mixes_devices(weights, multi_label):
    plan, rows = Plan(METHODS[BASE], tiny.MAX_TOKENS, multi_label=multi_label), range(len(PILE))
    with PretendCard():
        model = Model.load(weights, CARD)
        pool = Pool.of(model, plan, PILE[::2], {}, pile_features(model))
        assert len(pool.suggest(rows, 9)) == 9
        assert len(pool.suggest(rows, 2, label=LABELS[0])) == 2
        checked = {row: Answered(PILE[row], later=LABELS[-1:]) for row in rows[::2]}
        even = torch.full((2, len(pool.labels) + 1), 1 / (len(pool.labels) + 1)).double()
        census = Census(even.sum(1) * 50, even, even[:, 0] * 0, even * 0)
        segments = [row // 2 % 2 for row in rows]
        assert len(estimate_shares(pool, pool.labels, checked, segments, census)) == 3
        pool.unplaced([x.text for x in PILE])


def test_the_solver_is_first_called_once_while_other_threads_wait(monkeypatch):
    callers, cholesky = [], torch.linalg.cholesky

    def noted(matrix):
        callers.append((matrix.device, devices._TRYING_CARD.locked()))
        return cholesky(matrix)

    def choose(_):
        together.wait()
        with PretendCard():
            return devices.choose_device("cuda:6")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 7)
    monkeypatch.setattr(torch.linalg, "cholesky", noted)
    together = threading.Barrier(4)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(choose, range(4))) == {torch.device("cuda:6")}
    devices._try_card.cache_clear()
    assert callers == [(CARD, True)]


@pytest.mark.parametrize("message", FULL_CARD)
def test_a_librarys_full_card_halves_the_batch_and_then_names_the_remedy(message):
    def with_room_for(rows):
        def pool(part):
            if part.stop - part.start > rows:
                raise RuntimeError(message)
            return torch.arange(5)[part]

        with devices.memory_errors():
            return _halving(pool, 0, 5).tolist()

    assert with_room_for(2) == [0, 1, 2, 3, 4]
    with pytest.raises(DeviceError, match="GPU ran out of memory"):
        with_room_for(0)


def test_another_fault_is_not_taken_for_a_full_card():
    with pytest.raises(torch.linalg.LinAlgError), devices.memory_errors():
        torch.linalg.cholesky(-torch.eye(2))


def test_bf16_is_asked_of_the_chosen_card(monkeypatch):
    t4, a100 = (7, 5), (8, 0)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda x: [t4, a100][x.index])
    found = [devices.choose_precision("auto", torch.device("cuda", x)) for x in (0, 1)]
    assert found == [torch.float32, torch.bfloat16]
