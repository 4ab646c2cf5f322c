"""Runs first in every Python process under `vramsim record` and `vramsim deploy`.

They put this folder on PYTHONPATH. It waits for the program to import torch, and hands over to
the sitecustomize that it hides.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))


def load(name: str, folder: str) -> ModuleType:
    """Imports a module from a folder that is not on sys.path."""
    spec = PathFinder.find_spec(name, [folder])
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def start_recorder(torch: ModuleType) -> None:
    try:
        load("vramsim_recorder", FOLDER)
        importlib.import_module("vramsim_recorder.process").install(torch)
    except Exception as error:  # the program must run, recorded or not
        print(
            f"vramsim: cannot record this PyTorch (2.1 or later is needed): {error!r}",
            file=sys.stderr,
        )


def take_over(torch: ModuleType) -> None:
    if "VRAMSIM_DEPLOY_POLICY" in os.environ:
        load("vramsim_deploy", os.path.join(FOLDER, "../../deploy")).install_or_exit(torch)
    if "VRAMSIM_RECORD_STACKS" in os.environ:
        start_recorder(torch)


class TorchWatcher:
    """Finds torch through the other finders, and takes over once it has been loaded."""

    is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.loader:
            self.follow(spec.loader)
        return spec

    def follow(self, loader: Any) -> None:
        execute = loader.exec_module

        def execute_and_take_over(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == "torch" and self in sys.meta_path:
                sys.meta_path.remove(self)
                take_over(module)

        loader.exec_module = execute_and_take_over


def run_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    this_module = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this_module)


sys.meta_path.insert(0, TorchWatcher())
run_hidden_sitecustomize()
