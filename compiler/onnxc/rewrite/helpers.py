"""Marks the Python helpers of .pat files that build nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Helper = TypeVar("Helper", bound=Callable[..., Any])


def builds(function: Helper) -> Helper:
    """Marks a helper that takes a Builder first, and gets tensors as Values instead of as data."""
    vars(function)["builds"] = True
    return function


def takes_builder(function: Callable[..., Any]) -> bool:
    return getattr(function, "builds", False) is True
