"""Replaces functions of torch, in a way that can be undone."""

from __future__ import annotations

import functools
from typing import Any, Callable


class Patches:
    """A function that this release of PyTorch lacks is passed over."""

    def __init__(self) -> None:
        self.originals: list[tuple[Any, str, Any]] = []

    def replace(self, owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        """`replacement` gets the original function, and then the arguments."""
        original = getattr(owner, name, None)
        if original is None:
            return

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            return replacement(original, *arguments, **keywords)

        self.originals.append((owner, name, original))
        setattr(owner, name, wrapper)

    def before(self, owner: Any, name: str, action: Callable[..., None]) -> None:
        def act_and_call(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
            action(*arguments, **keywords)
            return original(*arguments, **keywords)

        self.replace(owner, name, act_and_call)

    def undo(self) -> None:
        while self.originals:
            setattr(*self.originals.pop())
