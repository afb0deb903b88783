import json
from dataclasses import asdict
from random import Random

import pytest
import torch
from torch.nn import functional as F

from handful.core.learning.checkpoint import Checkpoint
from handful.core.learning.methods import METHODS
from handful.core.learning.model import Model
from handful.core.learning.plan import Plan
from handful.core.trust.correction import PART, CalibrationEvidence, Correction
from handful.core.trust.scope import Closeness
from handful.trainer.calibration import TURNED_AWAY, Outcome, Validator, learn_correction
from handful.trainer.evaluation import run
from handful.trainer.experiments import replays
from handful.trainer.experiments.bench import Bench
from handful.trainer.measures import auroc, calibration_error
from handful.trainer.scoring import Reading
from handful.trainer.splits import Splits
from handful.trainer.tasks import About
from tests import tiny
from tests.deployments import multi_label_definition


@pytest.fixture(scope="module")
def model(checkpoint):
    return Model.load(Checkpoint.load(checkpoint))


def test_calibration_error_and_auroc():
    confidence = torch.tensor([0.6] * 10 + [0.9] * 10) + torch.arange(20) * 1e-6
    hits = torch.tensor([1.0, 0] * 5 + [1] * 10)
    assert calibration_error(confidence, hits) == pytest.approx(0.1, abs=1e-4)
    assert auroc([1, 2, 3], [0, 2]) == pytest.approx(4.5 / 6)


def test_the_correction_that_is_learned_is_the_one_that_made_the_outcomes():
    true = Correction(0.2, 32, 0.75, smoothing=0.3, gain=0.1)
    random, outcomes = torch.Generator().manual_seed(0), []
    for count in range(10, 250, 20):
        scale, sharpening, hits, sure = torch.rand(4, generator=random).tolist()
        evidence = CalibrationEvidence(count, 0.3 + 2 * scale, 1 + 2 * sharpening)
        logits = 2 * torch.randn(500, 3, generator=random)
        chances = F.softmax(true.scale(evidence) * logits, 1)
        near = 0.5 + 0.1 * torch.special.ndtri((torch.arange(500) + 0.5) / 500)
        outcomes.append(
            Outcome(
                evidence,
                Closeness(0.5, 0.1, others=0.5),
                (hits, sure),
                logits,
                chances,
                near,
                true.accuracy(hits, sure, count),
            )
        )
    margin = float(torch.special.ndtri(torch.tensor(1 - TURNED_AWAY)))
    found = asdict(learn_correction(outcomes))
    assert found == pytest.approx(asdict(true) | {"scope_margin": margin}, abs=0.06)


def test_training_stores_a_correction_for_each_method(trained):
    model = Model.load(Checkpoint.load(trained))
    assert all(Correction.of(model.parts[PART], method) != Correction() for method in METHODS)


def test_the_rates_that_validate_best_are_kept(model, tasks):
    splits = run.load_splits(tasks, ["task0"], 4, run.Protocol(draws=1))
    chosen = Validator(Reading(32)).with_best_rates(model, splits, [500, 0.5, 900])
    assert chosen.parts["leopard"]["step_rates"].equal(model.parts["leopard"]["step_rates"] / 2)


def write_task(folder, **tables):
    folder.mkdir()
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))


def test_out_of_scope_and_multi_label_tasks_are_scored(model, tmp_path, tiny_world):
    def rows(*arguments, **options):
        return [{"text": x.text, "label": x.label} for x in tiny.examples(*arguments, **options)]

    support = [row | {"k": 8, "draw": 0} for row in rows(each=8)]
    write_task(tmp_path / "a", support=support, test=rows(each=20, seed=1), oos=rows(["golf"], 20))
    tagged = multi_label_definition()["examples"]
    write_task(tmp_path / "b", support=tagged[:42], test=tagged[42:])
    protocol, weights = run.Protocol(max_tokens=32, draws=1), model.checkpoint()
    splits = {8: run.load_splits(tmp_path, [], 8, protocol)}
    results = run.evaluate(
        Model.load(weights), weights, ["leopard"], splits, protocol, tmp_path / "out"
    )
    scoped, several = (result.scores[0] for result in results)
    assert scoped.measures["scope_auroc"] > 80
    assert scoped.measures["caught"] > scoped.measures["turned_away"]
    assert (several.accuracy > 70, "brier" in several.measures) == (True, False)


@pytest.mark.parametrize(("kind", "shots"), [("more", 100), ("suggested", 2)])
def test_growth_studies(model, tmp_path, kind, shots):
    protocol = run.Protocol(max_tokens=32, draws=1, test_rows=90)
    splits = run.load_splits(tiny.write_tasks(tmp_path, count=1, each=200), [], shots, protocol)
    mean = run.growth_table(model, "prototype", splits, protocol, kind).splitlines()[-1]
    figures = [float(cell) for cell in mean.strip("| ").split("|")[1:]]
    assert len(figures) == {"more": 5, "suggested": 2}[kind]
    assert min(figures[:3]) > 40
    assert kind == "suggested" or figures[1] > figures[0]


@pytest.mark.usefixtures("tiny_world")
def test_studies_of_names_and_unlabelled_texts(model, monkeypatch):
    monkeypatch.setattr("handful.trainer.experiments.counts.TRIALS", 6)
    labels = tiny.KEYWORDS[:3]
    support, test, pool = (tiny.examples(labels, each, each, noise=8) for each in (8, 30, 110))
    splits = Splits("task", {0: support}, test, About(), pool=Random(0).sample(pool, len(pool)))
    bench = Bench(model, Plan(METHODS["prototype"], 32), splits)
    names, guided, counts, topics = (
        run.STUDIES[kind](bench, splits) for kind in ("names", "guided", "counts", "topics")
    )
    assert 40 < names["k = 0"] < names["k = 0, texts"]
    assert names["Nearest name, bare"] > 40
    assert min(guided.values()) > 80
    assert min(x for name, x in counts.items() if name.endswith("held")) > 80
    assert counts["100 checked: width"] < counts["100 checked: width alone"]
    assert topics["Found"] > 60
    tags = run.STUDIES["tags"](bench, splits)
    assert min(tags["k = 0, texts"], tags["k = 8"]) > 60
    monkeypatch.setattr(replays, "RUNS", 3)
    alerts = run.STUDIES["alerts"](bench, splits)
    assert alerts["Steady periods"] < 10 < 80 < min(alerts["New topic"], alerts["Doubled share"])
