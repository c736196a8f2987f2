"""What users may rely on. `python -m tests.surface` adds what is new to public_surface.txt, and removes nothing."""

import argparse
import dataclasses
import inspect
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import onnxc
import onnxc.cli
import onnxc.extend
from onnxc.pat.functions import FUNCTIONS, SPECIAL
from onnxc.pat.modules import prelude
from onnxc.pipeline.catalog import PASSES
from onnxc.pipeline.options import Options

PINNED = Path(__file__).with_name("public_surface.txt")
_BUILDERS_PAGE = Path(__file__).parent.parent / "docs/builders.md"
_WHOLLY_PUBLIC = (onnxc.Context, onnxc.Diagnostic, onnxc.Report, onnxc.extend.Editor)
_CONSTRUCTED = ("Context", "Diagnostic", "ArrayTensor", "SparseTensor", "TensorType", "Rest")


def pinned():
    """Each fact is a subject and one item of it. The file has one line for each subject."""
    lines = (line.split(": ") for line in PINNED.read_text().splitlines() if not line.startswith("#"))
    return {(subject, item) for subject, items in lines for item in items.split()}


def current():
    return {*_python(), *_command(onnxc.cli._parser()), *_language()}


@cache
def members(thing):
    """The names without an underscore that its instances have."""
    assigned = re.findall(r"self\.(\w+)(?::.*)? = ", inspect.getsource(thing))
    annotated = [name for owner in getattr(thing, "__mro__", ()) for name in vars(owner).get("__annotations__", ())]
    return {name for name in (*dir(thing), *vars(thing), *assigned, *annotated) if not name.startswith("_")}


def documented_members():
    """The compiler shares these classes with users, so the tables in the docs say which members are public."""
    found, owner = defaultdict(set), None
    for named, listed in re.findall(r"(?m)^\|(?: `(\w+)`)? \| (`.*?) \|", _BUILDERS_PAGE.read_text()):
        owner = named or owner
        found[owner].update(re.findall(r"`(\w+)[`(]", listed))
    return found


def _python():
    for module in (onnxc, onnxc.extend):
        for name in module.__all__:
            yield module.__name__, name
            if inspect.isfunction(thing := getattr(module, name)) or name in _CONSTRUCTED:
                yield from _parameters(name, thing)
    tables = {getattr(onnxc.extend, name): listed for name, listed in documented_members().items()}
    tables |= {owner: members(owner) for owner in _WHOLLY_PUBLIC}
    tables[onnxc.OnnxcError] = {"diagnostics"}
    for owner, listed in tables.items():
        title = owner.__name__.rpartition(".")[2]
        for name in listed & members(owner):
            yield title, name
            if inspect.isfunction(member := getattr(owner, name, None)):
                yield from _parameters(f"{title}.{name}", member)
    yield from (("DType", dtype.name) for dtype in onnxc.extend.DType)
    yield from (("options", field.name) for field in dataclasses.fields(Options))
    yield from (("passes", name) for name in PASSES)


def _parameters(title, function):
    """`1:x=None` may be passed second or by name, and has a default."""
    parameters = [
        parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"
    ]
    for place, parameter in enumerate(parameters):
        if inspect.isfunction(parameter.default):
            continue  # a hook for the compiler itself
        text = str(parameter.replace(annotation=parameter.empty)).replace(" ", "")
        yield f"{title}()", f"{place}:{text}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else text


def _command(parser):
    subject = f"$ {parser.prog}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield subject, name
                yield from _command(command)
        else:
            for flag in action.option_strings:
                yield subject, flag
                yield from ((subject, f"{flag}={choice}") for choice in action.choices or ())


def _language():
    yield from (("functions", name) for name in (*FUNCTIONS, *SPECIAL, *prelude()))


def write(facts):
    items = defaultdict(list)
    for subject, item in sorted(facts):
        items[subject].append(item)
    lines = [f"{subject}: {' '.join(listed)}\n" for subject, listed in items.items()]
    PINNED.write_text(
        "# What users may rely on. `python -m tests.surface` adds to it. Remove nothing.\n" + "".join(lines)
    )


if __name__ == "__main__":
    write(pinned() | current())
