"""Small training runs, and the `handful` command."""

import os
import subprocess

import tomlkit

from tests import tiny
from tests.servers import BIN

EPISODE = {"ways": [2, 3], "shots": [2, 3], "queries": 3}
STAGE = {"updates": 4, "episodes_per_update": 2, "episode": EPISODE, "validate_every": 2}
ANY_DATA = {"least_tasks": 1, "least_rows": 1}
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "COLUMNS": "200"}


def write_config(folder, backbone, tasks, stages=None, form="shipped", model=None, **changes):
    stages = stages or {"prototype": {}, "grad2task": {}, "leopard": {}}
    config = {
        "output": str(folder / "run"),
        "device": "cpu",
        "precision": "fp32",
        "max_tokens": 32,
        "model": tiny.model_settings(backbone, form, **(model or {})),
        "tasks": {"folders": [str(tasks)]},
        "validation": {"tasks": ["task4"], "shots": 3, "draws": 1, "test_rows": 30} | ANY_DATA,
        "stages": {name: STAGE | settings for name, settings in stages.items()},
    } | changes
    folder.mkdir(exist_ok=True)
    (folder / "config.toml").write_text(tomlkit.dumps(config))
    return folder / "config.toml"


def handful(*arguments, status=0, cwd=None, stdin="", **environment):
    result = subprocess.run(
        [BIN / "handful", *map(str, arguments)],
        env=os.environ | ENVIRONMENT | environment,
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result
