"""An argument parser that groups its flags, and suggests what a mistyped command or flag meant."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from onnxc.diagnostics import did_you_mean

_INVALID_CHOICE = re.compile(r"invalid choice: '(.*)' \(choose from (.*)\)")


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        self._groups: dict[str, argparse._ArgumentGroup] = {}
        super().__init__(allow_abbrev=False, **settings)  # or a new flag could break a script that abbreviates

    def group_flags(self, groups: Mapping[str, str]) -> None:
        """From now on, a flag is listed under the title whose words include it."""
        for title, flags in groups.items():
            self._groups |= dict.fromkeys(flags.split(), self.add_argument_group(title))

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        add = group.add_argument if (group := self._groups.get(names[-1])) else super().add_argument
        return add(*names, **settings)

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
