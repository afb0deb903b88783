"""Commands of the offline trainer."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from handful.cli.connection import Url
from handful.core.errors import InputError

if TYPE_CHECKING:
    from handful.trainer.config import TrainConfig
    from handful.trainer.splits import Splits

CONFIG = "A TOML file, or a packaged recipe such as `shipped`."
CHECKPOINT = "A folder, or `shipped`, `multilingual` or `large`."
Config = Annotated[str, typer.Argument(help=CONFIG)]
Folders = Annotated[
    list[Path] | None, typer.Option("--tasks", help="A folder of tasks, in place of the config's.")
]
Output = Annotated[Path | None, typer.Option(help="The run's folder, in place of the config's.")]
Device = Annotated[str | None, typer.Option(envvar="HANDFUL_DEVICE", help="auto, cpu or cuda[:N].")]
Shots = Annotated[list[int], typer.Option("--k", min=1, help="Examples a label; may be repeated.")]


def train(
    config: Annotated[
        str | None, typer.Argument(help=f"{CONFIG} With --from, `continued`.")
    ] = None,
    tasks: Folders = None,
    parent: Annotated[
        str | None, typer.Option("--from", help=f"Continue from this checkpoint. {CHECKPOINT}")
    ] = None,
    classifiers: Annotated[
        list[str] | None,
        typer.Option(help="Also train on the server's classifiers that match, such as '*'."),
    ] = None,
    url: Url = None,
    output: Output = None,
    stage: Annotated[list[str] | None, typer.Option(help="Run only this stage.")] = None,
    device: Device = None,
) -> None:
    """Meta-train a checkpoint, and print its folder. Run it again to resume."""
    if not (config or parent):
        raise InputError("Name a config, or a checkpoint to continue from, as in --from shipped.")
    _prepare()
    from handful.cli.stored_tasks import stored_tasks
    from handful.trainer.train import train

    run = _config(config or "continued", tasks, output, device, parent)
    typer.echo(train(run, stage or (), stored_tasks(url, classifiers) if classifiers else ()))


def evaluate(
    tasks: Annotated[Path, typer.Option(help="A folder of tasks.")],
    checkpoint: Annotated[
        Path | None, typer.Option(help=CHECKPOINT, show_default="shipped")
    ] = None,
    method: Annotated[
        list[str], typer.Option(help="May be repeated; the first is compared with the others.")
    ] = ["leopard", "grad2task", "prototype"],  # noqa: B006
    k: Shots = [8],  # noqa: B006
    draws: Annotated[int, typer.Option(min=1, help="Support sets for each task and k.")] = 3,
    only: Annotated[list[str] | None, typer.Option(help="A pattern of task names.")] = None,
    validation_of: Annotated[
        str | None, typer.Option(help="Score this config's validation tasks, as it cuts them.")
    ] = None,
    support: Annotated[
        str, typer.Option(help="The name of each task's file of support sets, without its ending.")
    ] = "support",
    test_rows: Annotated[int, typer.Option(min=1, help="At most, for each task.")] = 1000,
    max_tokens: int = 128,
    label_names: Annotated[bool, typer.Option(help="Let methods read the labels' names.")] = True,
    published: Annotated[Path | None, typer.Option(help="A CSV of figures to show beside.")] = None,
    output: Annotated[Path, typer.Option(help="Run again with it to resume.")] = Path(
        "runs/results"
    ),
    precision: Annotated[
        Literal["fp32", "bf16", "int8", "fast", "auto"],
        typer.Option(help="int8 and fast are the service's, on a CPU. bf16 is used throughout."),
    ] = "fp32",
    device: Device = None,
    growth: Annotated[
        Literal[
            "more",
            "suggested",
            "names",
            "tags",
            "guided",
            "counts",
            "topics",
            "alerts",
            "reader",
            "questions",
            "long",
            "long-examples",
            "joined",
            "scale",
            "fields",
            "parents",
        ]
        | None,
        typer.Option(help="Instead, print this study of the first method; see docs/training.md."),
    ] = None,
    examples: Annotated[
        list[int] | None,
        typer.Option(min=2, help="In place of --k, this many rows of each task's pool."),
    ] = None,
    curve: Annotated[
        bool,
        typer.Option(help="Score k = 2, 8 and 32 and 1,000 examples, beside full fine-tuning."),
    ] = False,
) -> None:
    """Benchmark a checkpoint's methods on a folder of tasks. It needs no server.

    To score a classifier of your own, use `handful evaluate-classifier`.
    """
    _prepare()
    from handful.core.devices import choose_device, choose_precision
    from handful.core.learning.checkpoint import SHIPPED, Checkpoint
    from handful.core.learning.model import Model
    from handful.trainer.corpus import load_validation
    from handful.trainer.evaluation import run
    from handful.trainer.evaluation.report import write_report
    from handful.trainer.evaluation.results import read_published
    from handful.trainer.experiments.growth import MANY

    int8, fast = precision in ("int8", "fast"), precision == "fast"
    protocol = run.Protocol(max_tokens, label_names, int8, fast, draws, test_rows)
    k = [MANY] if growth == "more" else k
    if validation_of and only:
        raise InputError("--only and --validation-of both choose the tasks. Give one.")
    if (curve or examples) and (validation_of or growth or (curve and examples)):
        raise InputError("--curve and --examples each choose the support sets. Give one alone.")
    splits: Mapping[int, Sequence[Splits]]
    if curve:
        method = [*method, "full-finetune"]
        splits = run.load_curve(tasks, only or (), protocol)
    elif examples:
        splits = {count: run.load_pooled(tasks, only or (), count, protocol) for count in examples}
    elif growth in ("names", "tags", "guided", "counts", "reader"):
        splits = {k[0]: run.load_with_pools(tasks, only or (), protocol)}
    elif validation_of:
        config = _config(validation_of, [tasks], None, None)
        splits = {shots: load_validation(config, shots=shots, draws=draws) for shots in k}
    else:
        splits = {
            shots: run.load_splits(tasks, only or (), shots, protocol, support) for shots in k
        }
    figures = read_published(published) if published else []
    weights, place = Checkpoint.find(checkpoint or SHIPPED), choose_device(device or "auto")
    if int8 and place.type != "cpu":
        raise InputError(f"--precision {precision} is for the CPU. Add --device cpu.")
    fitting = choose_precision("fp32" if precision in ("int8", "fast") else precision, place)
    model = Model.load(weights, place, fitting)
    if growth:
        typer.echo(run.growth_table(model, method[0], splits[k[0]], protocol, growth))
        return
    results = run.evaluate(model, weights, list(dict.fromkeys(method)), splits, protocol, output)
    about = {"checkpoint": weights.hash, "device": str(place), "precision": str(model.precision)}
    typer.echo(write_report(results, figures, about | asdict(protocol), output))
    typer.echo(f"Wrote results.json, results.md and the plots in {output}.", err=True)


def study(
    name: Literal["nu", "leave-one-out", "same-different", "embedding"],
    config: Config,
    tasks: Folders = None,
    output: Output = None,
    nu: Annotated[list[int], typer.Option(min=0, help="May be repeated.")] = [0, 5, 10],  # noqa: B006
    k: Shots = [2, 4, 8],  # noqa: B006
    device: Device = None,
) -> None:
    """Run one of the papers' studies, scored on the config's validation tasks."""
    _prepare()
    from handful.trainer.evaluation.report import table
    from handful.trainer.experiments import studies

    run = _config(config, tasks, output, device)
    findings = {
        "nu": studies.nu_study(run, nu),
        "leave-one-out": studies.leave_one_out_study(run),
        "same-different": studies.same_different_study(run, k),
        "embedding": studies.embedding_study(run, k),
    }[name]
    measure = "ROC AUC" if name in ("same-different", "embedding") else "Accuracy"
    typer.echo(table([name, measure], [(case, f"{value:.1f}") for case, value in findings]))


def _prepare() -> None:
    if missing := [x for x in ("matplotlib", "tensorboard") if not find_spec(x)]:
        raise InputError(
            f"The trainer needs {', '.join(missing)}. In Handful's checkout, run "
            "`pip install '.[train]'`."
        )
    from rich.logging import RichHandler

    from handful.trainer.monitor import CONSOLE

    handler = RichHandler(console=CONSOLE, show_path=False, show_level=False)
    logging.basicConfig(format="%(message)s", datefmt="%X", handlers=[handler])
    logging.getLogger("handful").setLevel(logging.INFO)


def _config(
    source: str,
    folders: list[Path] | None,
    output: Path | None,
    device: str | None,
    parent: str | None = None,
) -> "TrainConfig":
    from handful.trainer.config import load_config

    config = load_config(source, parent)
    tasks = config.tasks
    if folders:
        tasks = tasks.model_copy(update={"folders": tuple(folders), "hub": ()})
    flags = {"tasks": tasks, "output": output or config.output, "device": device or config.device}
    return config.model_copy(update=flags)
