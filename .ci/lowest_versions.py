"""Prints pip constraints that pin each dependency, those of the extras included, to its lower bound."""

import re
import sys
import tomllib
from pathlib import Path

# Older releases would bring several GB of CUDA libraries into every run.
EXCEPTIONS = {"torch": "2.13.0"}

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]
groups = {"": project["dependencies"], **project["optional-dependencies"]}
del groups["dev"]
for requirements in groups.values():
    for requirement in requirements:
        if not (match := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement)):
            sys.exit(f"pyproject.toml: {requirement!r} has no lower bound. Add one with >=.")
        sys.stdout.write(f"{match[1]}=={EXCEPTIONS.get(match[1], match[2])}\n")
