"""Explains and predicts a program's GPU memory from one recording. docs/python.md is the manual."""

from ._library import Error
from .commands import compare, explain, fit, info, replay, scale, tune
from .deployment import deploy
from .diagnosis import diagnose_oom
from .recording import Recording, record
from .result import Fields, Result
from .trace import Trace

__all__ = [
    "Error",
    "Fields",
    "Recording",
    "Result",
    "Trace",
    "compare",
    "deploy",
    "diagnose_oom",
    "explain",
    "fit",
    "info",
    "record",
    "replay",
    "scale",
    "tune",
]
