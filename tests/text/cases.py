"""Reads a .test file into its cases. docs/testing.md gives the format."""

import re
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

_DIRECTIVE = re.compile(r"# ?([A-Z][A-Z0-9-]+):(.*)")
_CONTINUATION = "#   "
_SETTINGS = "CASE FOR RUN OPSET IR-VERSION WEIGHTS INPUTS TOLERANCE EXPECT REFUSED CHECK-OPS".split()  # noqa: SIM905
_CHECK = re.compile(r"(CHECK|MESSAGE)(?:-(NEXT|NOT|COUNT-[1-9]\d*))?")


class FormatError(Exception):
    pass


@dataclass
class Directive:
    name: str
    text: str
    place: str

    @property
    def mode(self):
        return self.name.partition("-")[2]


@dataclass
class Case:
    name: str
    folder: Path
    model: str = ""
    directives: list[Directive] = field(default_factory=list)

    def every(self, name):
        return [directive.text for directive in self.directives if directive.name == name]

    def last(self, name, default=None):
        """So a case's own setting replaces the file's."""
        return [default, *self.every(name)][-1]

    def checks(self, prefix):
        return [each for each in self.directives if (found := _CHECK.fullmatch(each.name)) and found[1] == prefix]


def read_cases(path):
    """Each row of each FOR is a case of its own."""
    shared = case = Case("", path.parent)
    cases, continued = [], None
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if continued and line.startswith(_CONTINUATION):
            continued.text += "\n" + line.removeprefix("#").strip()
        elif found := _DIRECTIVE.fullmatch(line.strip()):
            continued = _directive(found[1], found[2].strip(), f"{path}:{number}")
            if continued.name == "CASE":
                cases.append(case := Case(continued.text, path.parent, "", list(shared.directives)))
            else:
                case.directives.append(continued)
        else:
            continued = None
            if re.match(r"\s*#\s*(CHECK|MESSAGE)", line):
                raise FormatError(f"{path}:{number}: this looks like a check, and would be ignored")
            case.model += "" if line.lstrip().startswith("#") else line + "\n"
    if not cases or shared.model.strip():
        raise FormatError(f"{path}: each model must follow a CASE line")
    return [variant for case in cases for variant in _variants(case)]


def _directive(name, text, place):
    if name not in _SETTINGS and not _CHECK.fullmatch(name):
        raise FormatError(f"{place}: {name} is no directive")
    return Directive(name, text, place)


def _variants(case):
    for rows in product(*(_rows(each) for each in case.directives if each.name == "FOR")):
        values = {name: value for row in rows for name, value in row.items()}

        def filled(text, values=values):
            return re.sub(r"\$(\w+)", lambda found: values.get(found[1], found[0]), text)

        directives = [replace(each, text=filled(each.text)) for each in case.directives]
        name = f"{case.name}[{' | '.join(values.values())}]" if values else case.name
        variant = Case(name, case.folder, filled(case.model), directives)
        _require_checks(variant)
        yield variant


def _rows(directive):
    """Either `name = a | b`, or a line of names and then a line for each row."""
    if "=" in directive.text.partition("\n")[0]:
        name, _, values = directive.text.partition("=")
        return [{name.strip(): value.strip()} for value in values.split("|")]
    names, *rows = ([cell.strip() for cell in line.split("|")] for line in directive.text.split("\n"))
    if not rows or any(len(row) != len(names) for row in rows):
        raise FormatError(f"{directive.place}: there must be rows, each of {len(names)} cells")
    return [dict(zip(names, row)) for row in rows]


def _require_checks(case):
    checks = [*case.checks("CHECK"), *case.checks("MESSAGE")]
    for check in checks:
        if not check.text or "\n" in check.text or re.search(r"\$[A-Za-z_]", check.text):
            raise FormatError(f"{check.place}: a pattern must be one line, not empty, with no $name left in it")
    if not (checks or case.every("CHECK-OPS") or case.every("REFUSED") or "unchanged" in str(case.every("EXPECT"))):
        raise FormatError(f"case '{case.name}' checks nothing")
    if case.every("REFUSED") and (case.checks("CHECK") or case.every("CHECK-OPS")):
        raise FormatError(f"case '{case.name}' is refused, so there is no IR to check")
