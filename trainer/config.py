"""A training run, as a TOML file describes it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from handful.core.data.tokens import MIN_TOKENS
from handful.core.devices import Precision
from handful.core.errors import InputError, explain
from handful.core.learning.checkpoint import Checkpoint
from handful.core.reader.reader import DEFAULT_READER
from handful.core.specs import BackboneSpec, ModelSpec, Spec

RECIPES = Path(__file__).parent / "recipes"


def _ordered(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the lower bound first")
    return bounds


def _leaves_some(shares: dict[str, float]) -> dict[str, float]:
    if sum(shares.values()) >= 1:
        raise ValueError("the shares must add up to less than 1")
    return shares


Ways = Annotated[int, Field(ge=2)]


class HubTask(Spec):
    """A Hugging Face data set."""

    name: str
    path: str
    subset: str | None = None
    split: str = "train"
    text: str = "text"
    text_pair: str | None = None
    label: str = "label"
    kind: str = "other"
    max_rows: PositiveInt | None = None


class QuestionsConfig(Spec):
    file: Path | None = None
    """In place of the packaged questions."""
    texts: PositiveInt = 1200
    """How many sentences the reader reads for each."""
    reader: BackboneSpec = DEFAULT_READER
    scores: Path = Path("runs/scores")
    """Where its scores are kept, for this run and for others."""


class TasksConfig(Spec):
    folders: tuple[Path, ...] = ()
    hub: tuple[str | HubTask, ...] = ()
    """Ready entries by name, or data sets described in full."""
    include: tuple[str, ...] = ("*",)
    exclude: tuple[str, ...] = ()
    restricted: bool = False
    """Whether to use tasks whose `task.json` marks their terms as restricted."""
    label_pairs: bool = False
    """A task with more than two labels also gives one task for each pair of them."""
    resplit: bool = False
    """Each corpus is also split in other ways: by length, by wording and by source."""
    balance_kinds: float = Field(0.0, ge=0, le=1)
    """Tasks are drawn by √size / (tasks of their kind) ^ balance_kinds."""
    ask: bool = False
    """Whether the reader makes further tasks, by answering `questions` about the training texts."""
    questions: QuestionsConfig = QuestionsConfig()
    shares: Annotated[dict[str, PositiveFloat], AfterValidator(_leaves_some)] = Field(
        default_factory=dict
    )
    """The share of the episodes that each of these kinds of task gets, whatever its size."""


class ValidationConfig(Spec):
    tasks: tuple[str, ...] = ()
    """Patterns of task names that are never trained on. Name whole families, such as `tweet_*`."""
    share: float = Field(0.0, ge=0, le=0.5)
    """The share of each training task's rows that is also held out."""
    optional: bool = False
    """Whether a pattern may match no task."""
    choose: bool = False
    """Where no task is named, hold some out unasked, with as many shots as they allow."""
    shots: PositiveInt = 8
    draws: PositiveInt = 2
    max_labels: Ways = 10
    test_rows: PositiveInt = 200
    least_tasks: PositiveInt = 1
    least_rows: PositiveInt = 500
    """With fewer tasks, or fewer test rows in all, neither rates nor corrections are learned."""


class EpisodeConfig(Spec):
    ways: Annotated[tuple[Ways, Ways], AfterValidator(_ordered)] = (2, 10)
    shots: Annotated[tuple[PositiveInt, PositiveInt], AfterValidator(_ordered)] = (2, 8)
    queries: PositiveInt = 4
    """For each class; fewer where a class is small."""
    max_texts: PositiveInt | None = None
    """Fewer classes are drawn where support and queries together would pass this."""
    name_dropout: float = Field(0.0, ge=0, le=1)
    """The share of episodes that come without label names."""
    off_topic: NonNegativeInt = 0
    """Texts from tasks of other kinds, which the scope should turn away."""


class StageConfig(Spec):
    updates: NonNegativeInt
    """With 0, the method stays as it starts."""
    max_passes: PositiveFloat | None = None
    """Fewer updates are taken where they would read each row more often than about this."""
    episodes_per_update: PositiveInt = 4
    """In all, however many processes share them."""
    episode: EpisodeConfig = EpisodeConfig()
    also_trains: tuple[Literal["adapters", "norms", "backbone"], ...] = ()
    """Beyond the method's own weights."""
    rate: PositiveFloat = 1e-3
    rates: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """Other rates, for the weights whose names start with each key."""
    log_step_rates: bool = True
    """Learn LEOPARD's rates as logarithms; otherwise directly, clamped after each update."""
    warmup: float = Field(0.05, ge=0, lt=1)
    decay: Literal["linear", "none"] = "linear"
    weight_decay: NonNegativeFloat = 0.0
    epsilon: PositiveFloat = 1e-8
    clip: NonNegativeFloat = 1.0
    """The largest norm of an update's gradient; 0 for no limit."""
    anchor: NonNegativeFloat = 0.0
    """Prototypes only: the penalty on moving single texts from where they lay at the start."""
    splits: PositiveInt = 1
    """Prototypes only: how many ways each episode's texts are dealt into support and queries."""
    fewer_shots: float = Field(0.0, ge=0, le=1)
    """Prototypes only: the share of those that leave most labels one or two examples."""
    names_alone: NonNegativeFloat = 0.0
    """Prototypes only: the weight of the loss of a head that is made from the labels' names."""
    scope: NonNegativeFloat = 0.0
    """Prototypes only: the weight of the loss for not turning `episode.off_topic` away."""
    validate_every: PositiveInt = 250
    validate_at_start: bool = True
    save_every: PositiveInt = 25


class TrainConfig(Spec):
    output: Path
    seed: int = 0
    device: str = "auto"
    precision: Precision = "auto"
    max_tokens: int = Field(128, ge=MIN_TOKENS)
    parent: str | None = None
    """A checkpoint to continue from: its folder, or a packaged one's name. It gives `model`."""
    model: ModelSpec
    tasks: TasksConfig = TasksConfig()
    validation: ValidationConfig = ValidationConfig()
    calibrate: bool = False
    """After the last stage, learn each method's corrections on the validation tasks."""
    rate_factors: tuple[PositiveFloat, ...] = ()
    """Before that, multiply LEOPARD's rates by whichever of these validates best."""
    stages: dict[str, StageConfig] = Field(min_length=1)
    """By method. `prototype` runs first, since the others build on it."""


def load_config(source: str | Path, parent: str | None = None) -> TrainConfig:
    """Read a TOML file, or a packaged recipe by name. `parent` takes the place of its own."""
    settings = _read(source)
    if parent := parent or settings.get("parent"):
        inherited = Checkpoint.find(str(parent)).read()[0].model_dump(mode="json")
        if _merged(inherited, settings.get("model", {})) != inherited:
            raise InputError(
                f"{source}: its [model] differs from that of {parent}, which it is to continue. "
                "Remove that table, or name no config."
            )
        settings |= {"parent": parent, "model": inherited}
    try:
        return TrainConfig.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error)}") from error


def _read(source: str | Path, *, packaged: bool = False) -> dict[str, Any]:
    """`extends` names a recipe whose settings hold unless given anew; `stages` as a whole."""
    own = Path(source).is_file() and not packaged
    path = Path(source) if own else RECIPES / f"{source}.toml"
    if not path.is_file():
        recipes = ", ".join(sorted(recipe.stem for recipe in RECIPES.glob("*.toml")))
        raise InputError(f"{source} is neither a file nor one of the recipes {recipes}.")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from error
    if (recipe := settings.pop("extends", None)) is None:
        return settings
    inherited = _read(Path(str(recipe)).name, packaged=True)
    if isinstance(asked := settings.get("validation"), dict) and "tasks" in asked:
        asked.setdefault("optional", False)
    if "stages" in settings:
        del inherited["stages"]
    return dict(_merged(inherited, settings))


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}
