"""The rules that a context can use: the built-in ones, read when first needed, and the user's."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from onnxc.pat.checks import check_module
from onnxc.pat.modules import Loader, Module
from onnxc.pat.rule import PatRule, rules_of
from onnxc.schema import Registry
from onnxc.schema.text_files import files_under

_lock = threading.Lock()
_builtin_loader = Loader()


def builtin_modules(place: str = "") -> list[Module]:
    """`place` is a folder or a file under patterns/."""
    root = files("onnxc.patterns")
    with _lock:
        return [_builtin_loader.file(file) for file in files_under(root / place if place else root, ".pat")]


@cache
def builtin_rules(place: str = "") -> tuple[PatRule, ...]:
    """Rules hold no schema, so all contexts share these. The test suite checks them, so loading need not."""
    return tuple(rule for module in builtin_modules(place) for rule in rules_of(module, builtin=True))


def load_modules(places: Iterable[Traversable], registry: Registry) -> list[Module]:
    loader = Loader()
    found = (loader.file(file) for place in places for file in files_under(place, ".pat"))
    modules = list(dict.fromkeys(found))
    scratch = Registry(registry.dialects)  # so that the context holds only what models use
    for module in modules:
        check_module(module, scratch)
    return modules
