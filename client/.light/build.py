"""Lay out the wheel of handful-client."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Layout(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        code = {str(x): f"handful_client/{x.name}" for x in (*root.glob("*.py"), root / "py.typed")}
        build_data["force_include"] |= {**code, ".light/handful": "handful"}
