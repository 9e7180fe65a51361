"""An oracle that fails when a Python file no longer parses."""

import ast
from typing import Annotated

from redfirst_oracle import Evidence, Finding, Json, oracle, write_file


def python_files(evidence: Evidence, folder: str) -> list[str]:
    return [path for path in evidence.files(folder.strip("/")) or [] if path.endswith(".py")]


@oracle()
def python_parses(
    evidence: Evidence, folder: Annotated[str, "Where to look; everywhere if empty."] = ""
) -> Finding:
    """Each Python file parses. Finding none is a failure."""
    paths = python_files(evidence, folder)
    for path in paths:
        try:
            ast.parse(evidence.read(path) or b"")
        except SyntaxError as error:
            return Finding(False, f"{path}: {error.msg}", path=path, line=error.lineno)
    return Finding(bool(paths), f"Python files parsed: {len(paths)}")


@python_parses.damage
def _(evidence: Evidence, folder: str) -> list[Json]:
    return [write_file(path, "def broken(:\n") for path in python_files(evidence, folder)[:3]]
