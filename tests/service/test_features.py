"""The rule of the service's tree that import-linter cannot state."""

import ast
from pathlib import Path

from handful import service

ROOT = Path(service.__file__).parent
FEATURES = {x.parent.name for x in ROOT.glob("*/__init__.py")} - {"platform"}


def test_a_feature_imports_another_only_through_its_init():
    crossings = [
        (str(file.relative_to(ROOT)), node.module)
        for file in ROOT.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("handful.service.")
        if (feature := node.module.split(".")[2]) in FEATURES - {file.relative_to(ROOT).parts[0]}
        if node.module != f"handful.service.{feature}"
    ]
    assert len(FEATURES) > 10
    assert crossings == []
