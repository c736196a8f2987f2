"""Reads dialect files. Several may describe one domain; later ones add to earlier ones."""

from __future__ import annotations

import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.ir.ops import canonical_domain
from onnxc.schema.declarations import declared_op
from onnxc.schema.dialect import Axis, Dialect, OpFacts, Step
from onnxc.schema.entries import EntryError, by_version, one_of, strings, table, typed
from onnxc.schema.sources import onnx_has_domain, onnx_newest_opset

FORMAT = 1


class Mention(NamedTuple):
    """An op that a file speaks of. It may be declared only by a later file, so it is looked up once all are read."""

    place: str
    domain: str
    op: str
    parameters: tuple[str, ...]
    steps: tuple[int, ...]


class _Entry:
    """One key of a section, such as `steps.Gelu`."""

    def __init__(self, dialect: Dialect, place: str, mentions: list[Mention]) -> None:
        self.dialect = dialect
        self.place = place
        self._mentions = mentions

    def facts(self, op: str, *parameters: str, steps: tuple[int, ...] = ()) -> OpFacts:
        self._mentions.append(Mention(self.place, self.dialect.domain, op, parameters, steps))
        return self.dialect.ops.setdefault(op, OpFacts())


@contextmanager
def reported_at(place: str) -> Iterator[None]:
    try:
        yield
    except (tomllib.TOMLDecodeError, EntryError) as error:
        remedy = getattr(error, "remedy", "") or "see docs/dialects.md for the format"
        raise OnnxcError(Diagnostic("bad-dialect", str(error), place, remedy)) from None


def read_dialect(text: str, path: str, dialects: dict[str, Dialect]) -> list[Mention]:
    """Merge one file into `dialects`."""
    with reported_at(path):
        document = tomllib.loads(text)
        if typed(document.pop("format", FORMAT), int) > FORMAT:
            raise EntryError(f"the file is in a format newer than {FORMAT}", "upgrade onnxc")
        if "domain" not in document:
            raise EntryError("the file names no domain", 'begin it with: domain = "com.example"')
        domain = canonical_domain(typed(document.pop("domain"), str))
    dialect = dialects.setdefault(domain, Dialect(domain))
    mentions: list[Mention] = []
    for section, content in document.items():
        with reported_at(f"{path}: {section}"):
            if one_of(section, [*_DOMAIN_KEYS, *_OP_SECTIONS], "section") in _DOMAIN_KEYS:
                _DOMAIN_KEYS[section](dialect, content)
                continue
            typed(content, dict)
        for name, value in content.items():
            with reported_at(place := f"{path}: {section}.{name}"):
                _OP_SECTIONS[section](_Entry(dialect, place, mentions), name, value)
    return mentions


def _schemas(dialect: Dialect, source: Any) -> None:
    if one_of(source, ("onnx", "onnxruntime"), "source of schemas") == "onnx" and not onnx_has_domain(dialect.domain):
        raise EntryError(
            f"onnx has no schemas for {dialect.domain}", "remove this line, and declare the ops under [ops]"
        )
    dialect.schemas = source


def _bare_opset(dialect: Dialect, opset: Any) -> None:
    dialect.bare_opset = typed(opset, int)


def _ir_versions(dialect: Dialect, versions: Any) -> None:
    dialect.ir_versions |= {opset: typed(ir, int) for opset, ir in by_version(versions).items()}


def _own_traits(dialect: Dialect, names: Any) -> None:
    dialect.own_traits.update(strings(names))


def _ops(entry: _Entry, op: str, versions: Any) -> None:
    for version, declaration in by_version(versions).items():
        entry.facts(op).definitions[version] = declared_op(entry.dialect.domain, op, version, declaration)


def _stand_ins(entry: _Entry, op: str, versions: Any) -> None:
    if entry.dialect.schemas != "onnx":
        raise EntryError("only a domain whose schemas come from onnx has stand-ins", "declare the op under [ops]")
    newest = onnx_newest_opset(entry.dialect.domain)
    _ops(entry, op, {str(version): each for version, each in by_version(versions).items() if version > newest})


def _steps(entry: _Entry, op: str, versions: Any) -> None:
    steps = {version: Step(one_of(step, Step, "class of step")) for version, step in by_version(versions).items()}
    entry.facts(op, steps=tuple(steps)).steps |= steps


def _traits(entry: _Entry, trait: str, ops: Any) -> None:
    entry.dialect.traits.setdefault(trait, entry.place)
    for op in strings(ops):
        entry.facts(op).traits |= {trait}


def _droppable(entry: _Entry, attribute: str, ops: Any) -> None:
    for op in strings(ops):
        entry.facts(op, attribute).droppable |= {attribute}


def _values(entry: _Entry, op: str, attributes: Any) -> None:
    for attribute, allowed in typed(attributes, dict).items():
        spans = entry.facts(op, attribute).values.setdefault(attribute, {})
        for value, span in typed(allowed, dict).items():
            first, last = span if isinstance(span, list) and len(span) == 2 else (span, sys.maxsize - 1)
            spans[value] = range(typed(first, int), typed(last, int) + 1)


def _minimum(entry: _Entry, op: str, attributes: Any) -> None:
    for attribute, least in typed(attributes, dict).items():
        entry.facts(op, attribute).minimum[attribute] = typed(least, int)


def _ranks(entry: _Entry, op: str, inputs: Any) -> None:
    for name, rank in typed(inputs, dict).items():
        if typed(rank, int) not in (0, 1):
            raise EntryError(f"'{name}' has the rank {rank}", "write 0 for a scalar, or 1 for a vector")
        entry.facts(op, name).ranks[name] = rank


def _required_choice(entry: _Entry, op: str, versions: Any) -> None:
    for version, names in by_version(versions).items():
        entry.facts(op, *strings(names)).one_of[version] = tuple(names)


def _axes(entry: _Entry, op: str, parameters: Any) -> None:
    for name, details in typed(parameters, dict).items():
        details = table(details, "of", "negative")
        of_output = one_of(details.get("of", "input"), ("input", "output"), "owner of axes") == "output"
        entry.facts(op, name).axes[name] = Axis(of_output, typed(details.get("negative", 1), int))


def _defaults(entry: _Entry, op: str, parameters: Any) -> None:
    for name, expression in typed(parameters, dict).items():
        entry.facts(op, name).defaults[name] = typed(expression, str)


def _batch_axes(entry: _Entry, op: str, axes: Any) -> None:
    entry.facts(op).batch_axes = {name: typed(axis, int) for name, axis in typed(axes, dict).items()}


def _homogeneous(entry: _Entry, op: str, names: Any) -> None:
    entry.facts(op).homogeneous = tuple(strings(names))


def _lengths(entry: _Entry, op: str, names: Any) -> None:
    entry.facts(op).lengths = tuple(strings(names))


def _flops(entry: _Entry, op: str, formula: Any) -> None:
    entry.facts(op).flops = typed(formula, str)


def _bounds(entry: _Entry, rule: str, ops: Any) -> None:
    for op in strings(ops):
        entry.facts(op).bounds = rule


def _nonempty(entry: _Entry, op: str, versions: Any) -> None:
    for version, axes in by_version(versions).items():
        entry.facts(op).nonempty[version] = {name: typed(axis, int) for name, axis in typed(axes, dict).items()}


def _shapes(entry: _Entry, op: str, rule: Any) -> None:
    entry.facts(op).shape = rule


_DOMAIN_KEYS: dict[str, Callable[[Dialect, Any], None]] = {
    "schemas": _schemas,
    "bare_opset": _bare_opset,
    "ir_versions": _ir_versions,
    "own_traits": _own_traits,
}
_OP_SECTIONS: dict[str, Callable[[_Entry, str, Any], None]] = {
    "ops": _ops,
    "stand_ins": _stand_ins,
    "steps": _steps,
    "traits": _traits,
    "droppable": _droppable,
    "values": _values,
    "minimum": _minimum,
    "ranks": _ranks,
    "one_of": _required_choice,
    "axes": _axes,
    "defaults": _defaults,
    "shapes": _shapes,
    "bounds": _bounds,
    "nonempty": _nonempty,
    "flops": _flops,
    "batch_axes": _batch_axes,
    "lengths": _lengths,
    "homogeneous": _homogeneous,
}
