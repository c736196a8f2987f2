"""An argument parser that suggests what a mistyped command or flag meant."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from onnxc.diagnostics import did_you_mean

_INVALID_CHOICE = re.compile(r"invalid choice: '(.*)' \(choose from (.*)\)")


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)  # or a new flag could break a script that abbreviates

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Subcommands parse through this, and only they know their flags."""
        parsed, unknown = super().parse_known_args(None if args is None else list(args), namespace)
        if unknown:
            word = next((word for word in unknown if word.startswith("-")), unknown[0]).partition("=")[0]
            hint = did_you_mean(word, self._option_string_actions) if word.startswith("-") else ""
            self.error(f"unrecognized argument {word}" + (f"; {hint}" if hint else ""))
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        if (found := _INVALID_CHOICE.search(message)) and (
            hint := did_you_mean(found[1], re.findall(r"[\w-]+", found[2]))
        ):
            message += f"; {hint}"
        self.exit(2, f"error[usage]: {message}\n  remedy: see `{self.prog} --help`\n")
