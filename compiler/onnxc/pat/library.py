"""The rules that a context can use: the built-in ones, read when first needed, and the user's."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterable
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path

from onnxc.pat.checks import check_module
from onnxc.pat.modules import Loader, Module
from onnxc.pat.rule import PatRule, rules_of
from onnxc.rewrite.rule import Kind
from onnxc.schema import Registry
from onnxc.schema.text_files import files_under, read_text
from onnxc.target.builtin_files import ROOT

_WORD = re.compile(r"\w+")
_IMPORTED = re.compile(r'^from ".*" import (.*(?:\n .*)*)', re.MULTILINE)
_NOT_MATCHED = re.compile(
    r"#.*|^from .*|^ *(require|prefer|let|when|check|allow|=>) .*(\n(?! *(\}|match )).*)*", re.MULTILINE
)

_RULE_NAME = re.compile(rf"^(?:{'|'.join(Kind)}) (\w+)", re.MULTILINE)

_lock = threading.Lock()
_builtin_loader = Loader(cached=True)


def builtin_modules(place: str = "") -> list[Module]:
    """`place` is a folder or a file under patterns/."""
    with _lock:
        return [_builtin_loader.file(file) for file in files_under(ROOT / place, ".pat")]


@cache
def builtin_rules(place: str = "") -> tuple[PatRule, ...]:
    """Rules hold no schema, so all contexts share these. The test suite checks them, so loading need not."""
    return tuple(rule for module in builtin_modules(place) for rule in rules_of(module, builtin=True))


def builtin_rule_names() -> list[str]:
    """Found without parsing."""
    return [name for file in files_under(ROOT, ".pat") for name in _RULE_NAME.findall(read_text(file))]


def builtin_rules_for(place: str, key: str) -> list[PatRule]:
    """Those of `builtin_rules(place)` with this op as a root. Files that cannot hold one are not even parsed."""
    name = key.rpartition(".")[2]
    likely = [file for file, words in _scan(place).items() if words is None or name in words]
    return [rule for file in likely for rule in _by_root(file).get(key, ())]


@cache
def _by_root(file: str) -> dict[str, list[PatRule]]:
    found: dict[str, list[PatRule]] = {}
    for rule in builtin_rules(file):
        for key in {root.key for root in rule.roots}:
            found.setdefault(key, []).append(rule)
    return found


@cache
def _scan(place: str) -> dict[str, set[str] | None]:
    """The words in each file's families and matches; None where they use a name from another file."""
    found: dict[str, set[str] | None] = {}
    for file in files_under(ROOT / place, ".pat"):
        text = read_text(file)
        words = set(_WORD.findall(_NOT_MATCHED.sub("", text)))
        imported = _WORD.findall(" ".join(_IMPORTED.findall(text)))
        found[Path(str(file)).relative_to(ROOT).as_posix()] = words if words.isdisjoint(imported) else None
    return found


def load_modules(places: Iterable[Traversable], registry: Registry) -> list[Module]:
    loader = Loader()
    found = (loader.file(file) for place in places for file in files_under(place, ".pat"))
    modules = list(dict.fromkeys(found))
    scratch = Registry(registry.dialects)  # so that the context holds only what models use
    for module in modules:
        check_module(module, scratch)
    return modules
