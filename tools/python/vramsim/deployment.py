"""Running this process on a policy, as `vramsim deploy` does."""

from __future__ import annotations

import os

from ._library import Error, PathLike, encode, helper_module


def deploy(policy: PathLike = "paged") -> None:
    """Replaces PyTorch's allocator until the process ends. Call it before anything uses CUDA."""
    try:
        import torch
    except ImportError as error:
        raise Error(f"cannot deploy: {error}") from None
    module = helper_module("vramsim_deploy", "deploy")
    try:
        module.install(
            torch, os.fsdecode(encode(policy)), os.environ.get("VRAMSIM_PLUGIN_PATH", "")
        )
    except module.DeployError as error:
        raise Error(str(error)) from None
