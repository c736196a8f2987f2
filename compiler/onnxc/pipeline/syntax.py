"""Reads a pipeline as users write it: `simplify,adapt-opset{opset=13},decompose{without-ops=Gelu,Erf}`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection
from typing import Any, NamedTuple

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean
from onnxc.pipeline.catalog import check_names
from onnxc.pipeline.options import SETTINGS, Names, Setting

_PASS = re.compile(r"""\s*([^\s,{}]*)\s*(?:\{((?:[^{}"']|"[^"]*"|'[^']*')*)\})?\s*(?:,|\Z)""")
_BOOLEANS = {"true": True, "false": False}
_EXAMPLE = "write, in quotes: 'simplify,adapt-opset{opset=13}'"


class PassSpec(NamedTuple):
    """A pass's name, and the text in its braces."""

    name: str
    arguments: str = ""

    def options(self, names: Collection[str], values: Names = ()) -> dict[str, Any]:
        """The values that the text gives for options of these names. Spaces or commas part options, and list items."""
        settings = {spelling: SETTINGS[name] for name in names for spelling in SETTINGS[name].spellings}
        items: dict[Setting, list[str]] = {}
        last: Setting | None = None
        for word in self._words():
            key, equals, text = word.partition("=")
            if (setting := settings.get(key)) and (equals or setting.is_switch):
                if setting in items and not setting.is_repeatable:
                    raise self._mistake(f"'{key}' is given twice")
                items.setdefault(last := setting, []).append(text if equals else "true")
            elif setting:
                raise self._mistake(f"'{key}' needs a value", f"write {key}={setting.metavar}")
            elif last and last.is_repeatable and (not equals or last.has_keys):
                items[last].append(word)
            else:
                flags = [SETTINGS[name].spellings[0] for name in names]
                remedy = did_you_mean(key, flags) or f"it takes {', '.join(flags) or 'no options'}"
                raise self._mistake(f"there is no option '{key}'", remedy, "unknown-option")
        return {setting.name: self._value(setting, texts, values) for setting, texts in items.items()}

    def _words(self) -> list[str]:
        lexer = shlex.shlex(self.arguments, posix=True)
        lexer.whitespace, lexer.whitespace_split, lexer.commenters, lexer.escape = ", \t\r\n", True, "", ""
        return list(lexer)

    def _value(self, setting: Setting, texts: list[str], values: Names) -> Any:
        try:
            if setting.is_switch:
                return setting.read(_BOOLEANS.get(texts[0].lower(), texts[0]))
            return setting.read(texts if setting.is_repeatable else texts[0], values)
        except UsageError as error:
            raise self._mistake(error.diagnostics[0].message) from None

    def _mistake(self, message: str, remedy: str = "", code: str = "bad-option") -> UsageError:
        return UsageError(Diagnostic(code, f"in {self.name}: {message}", remedy=remedy))


def parse_pipeline(text: str) -> list[PassSpec]:
    specs, position = [], 0
    while position < len(text):
        if (found := _PASS.match(text, position)) is None or (found[2] is not None and not found[1]):
            raise UsageError(Diagnostic("bad-pipeline", f"cannot read the passes at '{text[position:]}'", "", _EXAMPLE))
        specs += [PassSpec(found[1], found[2] or "")] if found[1] else []
        position = found.end()
    check_names(spec.name for spec in specs)
    return specs
