"""What keeps `handful-client` buildable. `.ci/run` installs it and calls a server with it."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_two_distributions_have_one_version():
    full, light = (tomllib.loads((ROOT / x / "pyproject.toml").read_text()) for x in ("", "client"))
    assert full["project"]["version"] == light["project"]["version"]


def test_the_client_imports_itself_relatively():
    absolute = re.compile(r"^\s*(from|import) handful\b", re.MULTILINE)
    assert not [x.name for x in (ROOT / "client").glob("*.py") if absolute.search(x.read_text())]
