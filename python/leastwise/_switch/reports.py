"""The file that `--json` writes."""

import json
import sys
from pathlib import Path
from typing import Any

_KEYS = {"task", "leastwise_seconds", "rival_seconds", "difference"}
_MOST_BYTES = 2**24  # no report is longer, so a longer file need not be read


def record(task: str, ours: float, theirs: float, difference: float) -> dict[str, Any]:
    """One row. JSON has no infinity."""
    return {
        "task": task,
        "leastwise_seconds": ours,
        "rival_seconds": theirs,
        "difference": min(difference, sys.float_info.max),
    }


def may_write(path: Path) -> bool:
    """Whether that would lose nothing but an earlier report."""
    if not path.is_file() or path.stat().st_size == 0:
        return True
    if path.stat().st_size > _MOST_BYTES:
        return False
    try:
        rows = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(rows, list) and all(
        isinstance(row, dict) and row.keys() >= _KEYS for row in rows
    )


def write_report(path: Path, records: list[dict[str, Any]]) -> None:
    if may_write(path):  # again, since a script may have made the file in the meantime
        path.write_text(json.dumps(records, indent=2) + "\n")
    else:
        print(f"leastwise: {path} now holds other data, so it gets no report", file=sys.__stderr__)
