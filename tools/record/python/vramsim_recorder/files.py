"""Names and writes the file of a snapshot."""

from __future__ import annotations

import contextlib
import os
import pickle
from typing import Any

RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")


def rank_tag() -> str:
    """What follows the stem of the name: "-rankN" under a launcher, and otherwise nothing."""
    rank = next((os.environ[name] for name in RANK_VARIABLES if name in os.environ), "")
    return f"-rank{rank}" if rank.isdigit() else ""


def write_snapshot(path: str, snapshot: dict[str, Any]) -> None:
    """Replaces the file whole, or not at all."""
    partial = f"{path}.{os.getpid()}.partial"
    try:
        with open(partial, "wb") as file:
            pickle.dump(snapshot, file, protocol=4)
        os.replace(partial, path)
    finally:
        with contextlib.suppress(OSError):
            os.remove(partial)
