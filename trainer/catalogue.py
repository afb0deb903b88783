"""Everything that can be trained or evaluated, by name."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from handful.core.data.support import Support
from handful.core.errors import InputError
from handful.core.learning.methods import METHODS
from handful.core.learning.methods.base import Method
from handful.core.learning.methods.grad2task import Grad2Task
from handful.core.learning.model import BASE, Model
from handful.trainer.episodes import Sampler
from handful.trainer.experiments import baselines, controls, same_different
from handful.trainer.experiments.ablations import ABLATIONS
from handful.trainer.experiments.full_tuning import FullFineTune
from handful.trainer.objectives import Objective, feature_centre, query_loss, summed
from handful.trainer.prototype_loss import prototype_loss
from handful.trainer.tasks import Task

EPISODIC = {**METHODS, **{method.name: method for method in ABLATIONS}}
SYSTEMS: dict[str, Method] = {
    **EPISODIC,
    "finetune": baselines.FineTune(),
    FullFineTune.name: FullFineTune(),
    "multitask": baselines.MultiTask(),
    "multitask-softmax": baselines.MultiTaskSoftmax(),
}
CONTROLS = {
    "leopard-fixed-rates": ("leopard", controls.with_fixed_rates),
    "leopard-untrained": ("leopard", controls.without_meta_training),
    "prototype-untrained": (BASE, controls.without_meta_training),
}
FROM_BACKBONE = ("finetune", FullFineTune.name)
"""They read nothing of a checkpoint but its backbone."""
BORROWED, REUSE = "grad2task-borrowed", "multitask-reuse"


def find_objective(name: str, tasks: Sequence[Task], sampler: Sampler) -> Objective:
    if method := EPISODIC.get(name):
        if name == BASE:
            return Objective(name, method.new_weights, prototype_loss, method, shares_encoder=True)
        objective = Objective(name, method.new_weights, summed(partial(query_loss, method)), method)
        if isinstance(method, Grad2Task):
            return replace(objective, measure=partial(feature_centre, method, sampler))
        return objective
    if name == baselines.MultiTask.name:
        if len(sampler.tasks) > len(tasks):
            raise InputError(f"The stage {name} has one head a task, so turn label_pairs off.")
        new_weights = partial(baselines.new_multitask_weights, tasks)
        loss = summed(baselines.multitask_loss)
        return Objective(name, new_weights, loss, baselines.MultiTaskSoftmax())
    if name == same_different.NAME:
        new_map = partial(same_different.new_map, sampler)
        loss = summed(partial(same_different.same_different_loss, sampler))
        return Objective(name, new_map, loss, None)
    known = ", ".join([*EPISODIC, baselines.MultiTask.name, same_different.NAME])
    raise InputError(f"stages: {name!r} is not one of {known}.")


def find_system(name: str, model: Model, other_task: Support | None) -> tuple[Method, Model]:
    """A method and its model. `leopard:0` sets the steps, and `multitask-reuse:rte` a task."""
    kind, _, argument = name.partition(":")
    method: Method
    if kind == REUSE:
        method, argument = baselines.MultiTaskReuse(argument), ""
    elif kind == BORROWED:
        if other_task is None:
            raise InputError(f"{BORROWED} needs a second task to borrow an embedding from.")
        method = controls.BorrowedEmbedding(other_task)
    elif kind in SYSTEMS or kind in CONTROLS:
        method = SYSTEMS[CONTROLS[kind][0] if kind in CONTROLS else kind]
    else:
        known = ", ".join([*SYSTEMS, *CONTROLS, BORROWED, f"{REUSE}:TASK"])
        raise InputError(f"--method: {kind!r} is not one of {known}.")
    if method.name not in model.parts and not (
        kind in FROM_BACKBONE or kind.endswith("-untrained")
    ):
        raise InputError(f"The checkpoint holds {', '.join(model.parts)}, and not {method.name}.")
    if argument:
        if not argument.isdecimal():
            raise InputError(f"--method: what follows the colon in {name!r} must be a step count.")
        method = method.with_steps(int(argument))
    return method, CONTROLS[kind][1](model) if kind in CONTROLS else model
