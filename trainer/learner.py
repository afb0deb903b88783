"""The weights that a stage trains, their optimiser, and the state that resumes both exactly."""

import json
from dataclasses import asdict, dataclass, field

import safetensors.torch
import torch
from torch import Tensor

from handful.core.errors import InputError
from handful.core.weights import Weights, under
from handful.trainer.config import StageConfig

STEP_RATES = "step_rates"
STEP_RATE_BOUNDS = (1e-8, 1.0)


@dataclass
class StageState:
    recipe: str
    """A digest of all that decides the result; a run resumes only under the same one."""
    updates: int = 0
    seconds: float = 0.0
    texts: int = 0
    validation: list[tuple[int, float]] = field(default_factory=list)
    """(updates, accuracy)."""
    best_update: int = 0


class Learner:
    def __init__(self, initial: Weights, config: StageConfig, recipe: str) -> None:
        self._config = config
        self.progress = StageState(recipe)
        self.parameters = {
            name: (tensor.log() if self._logarithmic(name) else tensor.clone()).requires_grad_()
            for name, tensor in sorted(initial.items())
        }
        self.best = {name: tensor.clone() for name, tensor in initial.items()}
        for prefix, rate in config.rates.items():
            if rate and not under(initial, prefix):
                raise InputError(f"rates: this stage trains no weight that starts with {prefix!r}.")
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in self.parameters.items():
            prefixes = [prefix for prefix in config.rates if name.startswith(prefix)]
            rate = config.rates[max(prefixes, key=len)] if prefixes else config.rate
            decays = parameter.dim() > 1 and name != STEP_RATES
            groups.setdefault((rate, config.weight_decay * decays), []).append(parameter)
        self._optimiser = torch.optim.AdamW(
            [
                {"params": members, "peak_rate": rate, "weight_decay": decay}
                for (rate, decay), members in groups.items()
            ],
            eps=config.epsilon,
        )

    def weights(self) -> dict[str, Tensor]:
        return {
            name: parameter.exp() if self._logarithmic(name) else parameter
            for name, parameter in self.parameters.items()
        }

    def assign(self, weights: Weights) -> None:
        for name, tensor in weights.items():
            self.parameters[name].detach().copy_(tensor)

    def gradients(self) -> list[Tensor]:
        """Zeros where there is none, so that every process holds the same set."""
        found = []
        for parameter in self.parameters.values():
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            found.append(parameter.grad)
        return found

    def step(self) -> float:
        """Apply the accumulated gradients, and return their norm."""
        norm = torch.nn.utils.get_total_norm(self.gradients())
        if not norm.isfinite():
            raise InputError(
                f"The gradient of update {self.progress.updates + 1} is not finite. Lower the "
                "stage's rate, or set precision to fp32."
            )
        if self._config.clip:
            torch.nn.utils.clip_grads_with_norm_(self.parameters.values(), self._config.clip, norm)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_rate"] * self._schedule()
        self._optimiser.step()
        self._optimiser.zero_grad()
        if STEP_RATES in self.parameters and not self._config.log_step_rates:
            self.parameters[STEP_RATES].detach().clamp_(*STEP_RATE_BOUNDS)
        self.progress.updates += 1
        return float(norm)

    def keep_as_best(self) -> None:
        self.best = {name: tensor.detach().clone() for name, tensor in self.weights().items()}
        self.progress.best_update = self.progress.updates

    def state(self) -> bytes:
        tensors = {f"best/{name}": tensor for name, tensor in self.best.items()}
        for name, parameter in self.parameters.items():
            tensors[f"now/{name}"] = parameter.detach()
            for kind, moment in self._optimiser.state[parameter].items():
                tensors[f"{kind}/{name}"] = moment
        progress = bytearray(json.dumps(asdict(self.progress)).encode())
        tensors["progress"] = torch.frombuffer(progress, dtype=torch.uint8)
        return safetensors.torch.save({key: x.cpu().contiguous() for key, x in tensors.items()})

    def restore(self, state: bytes) -> bool:
        """Resume from `state`; false, with nothing changed, if it is another recipe's."""
        tensors = safetensors.torch.load(state)
        progress = StageState(**json.loads(tensors.pop("progress").numpy().tobytes()))
        if progress.recipe != self.progress.recipe:
            return False
        self.progress = progress
        for key, tensor in tensors.items():
            kind, name = key.split("/", 1)
            parameter = self.parameters[name]
            if kind == "now":
                parameter.detach().copy_(tensor)
            elif kind == "best":
                self.best[name] = tensor.to(parameter, copy=True)
            else:  # AdamW counts its steps on the CPU.
                device = tensor.device if kind == "step" else parameter.device
                self._optimiser.state[parameter][kind] = tensor.to(device, copy=True)
        return True

    def _logarithmic(self, name: str) -> bool:
        return name == STEP_RATES and self._config.log_step_rates

    def _schedule(self) -> float:
        done, total = self.progress.updates, self._config.updates
        warmup = int(self._config.warmup * total)
        if done < warmup:
            return (done + 1) / warmup
        return (total - done) / (total - warmup) if self._config.decay == "linear" else 1.0
