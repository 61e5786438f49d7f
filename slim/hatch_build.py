"""Put the package, less its page, into tokviz-slim. A link to it would not be checked out on Windows."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedSource(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        top = here if (here / "tokviz").is_dir() else here.parent  # An sdist holds its own copy.
        for file in (top / "tokviz").rglob("*"):
            path = file.relative_to(top)
            is_hidden = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
            if file.is_file() and not is_hidden and path.parts[1] != "web":
                build_data["force_include"][str(file)] = path.as_posix()
