"""Column names and `*` patterns in configs."""

import re
from collections.abc import Sequence


def match_names(pattern: str, names: Sequence[str]) -> list[str]:
    """Return the name that equals `pattern`, or else those that match it in any letter case.

    Only `*` is special, so that names such as `HR [bpm]` need no escaping.
    """
    if pattern in names:
        return [pattern]
    expression = re.compile(
        ".*".join(map(re.escape, re.split(r"\*+", pattern.strip()))), re.IGNORECASE | re.DOTALL
    )
    return [name for name in names if expression.fullmatch(name)]
