"""Shapes that a dialect file writes out, such as `[*x[:-1], w[0] // groups]`.

The syntax is Python's, but nothing is executed: a formula is compiled from the few forms below.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias, cast

from onnxc.analysis.shapes.errors import UnknownError
from onnxc.analysis.shapes.site import Site, broadcast_shapes
from onnxc.diagnostics import did_you_mean
from onnxc.ir import AttrKind, Dim, Expr, OpDef, Shape
from onnxc.ir.dims import ceil_div, maximum, minimum

Formula: TypeAlias = Callable[[Site], Any]

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: lambda a, b: a // _nonzero(b),
    ast.Mod: lambda a, b: a % _nonzero(b),
}
_ON_SIZES: dict[str, Callable[..., Any]] = {
    "min": minimum,
    "max": maximum,
    "ceil_div": lambda a, b: ceil_div(a, _nonzero(b)),
}
_ARITY = {"prod": 1, "rank": 1, "broadcast": 2, "ceil_div": 2, "values": 1, "has": 1}
_FUNCTIONS = (*_ON_SIZES, "prod", "rank", "broadcast", "values", "has")


class FormulaError(Exception):
    """The arguments are the message and the remedy."""


def compile_shape(text: str, versions: Sequence[OpDef]) -> Formula:
    """A formula for a whole shape, in the names of the inputs and attributes of an op's versions."""
    return _Compiler(versions).shape(_parsed(text, "shape", "[x[0], 2 * x[1]]"))


def compile_size(text: str, versions: Sequence[OpDef], *integers: str) -> Formula:
    """The same for one number. `integers` are further names, which the site gives as attributes."""
    return _Compiler(versions, integers).size(_parsed(text, "formula", "2 * x[1]"))


def evaluate_size(text: str, sizes: Mapping[str, int]) -> int:
    """The value of a dim such as "2*seq + 1", given the size of every name in it."""
    try:
        size = compile_size(text, (), *sizes)(cast(Site, SimpleNamespace(attr=sizes.get)))
    except (ValueError, RecursionError, UnknownError, AttributeError):  # AttributeError: has(x)
        size = None
    if not isinstance(size, int) or size < 0:
        raise FormulaError(f"'{text}' has no size", "")
    return size


def _parsed(text: str, what: str, example: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise FormulaError(f"cannot read the {what} '{text}'", f"write it as Python would: {example}") from None


class _Compiler:
    def __init__(self, versions: Sequence[OpDef], integers: Sequence[str] = ()) -> None:
        self.inputs = list(dict.fromkeys(name for op in versions for name in op.input_index))
        self.attributes = {name: spec.kind for op in versions for name, spec in op.attrs.items()}
        self.attributes |= dict.fromkeys(integers, AttrKind.INT)

    def shape(self, tree: ast.expr) -> Formula:
        match tree:
            case ast.List(items) | ast.Tuple(items):
                parts = [self._part(item) for item in items]
                return lambda site: tuple(dim for part in parts for dim in part(site))
            case ast.Name(name) if name in self.inputs:
                return lambda site: site.shape(_slot(site, name))
            case ast.Name(name) if name in self.attributes:
                self._check_kind(name, AttrKind.INTS, "a list of integers")
                return lambda site: tuple(_known(site.attr(name)))
            case ast.Subscript(whole, ast.Slice(lower, upper, None)):
                shape, ends = self.shape(whole), [end and self.size(end) for end in (lower, upper)]
                return lambda site: shape(site)[slice(*(_number(end(site)) if end else None for end in ends))]
            case ast.Call(ast.Name("values"), [ast.Name(name)], []):
                self._check(name, self.inputs)
                return lambda site: tuple(site.elements(_slot(site, name)))
            case ast.Call(ast.Name("broadcast"), [one, other], []):
                return _applied(broadcast_shapes, self._whole(one), self._whole(other))
            case ast.IfExp():
                return self._choice(tree, self.shape)
        raise self._error(tree, "a shape")

    def size(self, tree: ast.expr) -> Formula:
        match tree:
            case ast.Constant(int(number)):
                return lambda site: int(number)
            case ast.Name("unknown"):
                return lambda site: None
            case ast.Name(name) if name in self.attributes:
                self._check_kind(name, AttrKind.INT, "an integer")
                return lambda site: site.attr(name)
            case ast.Subscript(whole, index) if not isinstance(index, ast.Slice):
                return _applied(_dim_at, self.shape(whole), self.size(index))
            case ast.UnaryOp(ast.USub(), operand):
                return _applied(operator.neg, self.size(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _applied(_OPERATORS[type(op)], self.size(left), self.size(right))
            case ast.Call(ast.Name(name), args, []) if args and len(args) == _ARITY.get(name, len(args)):
                if name in _ON_SIZES:
                    return _applied(_ON_SIZES[name], *map(self.size, args))
                if name == "prod":
                    return _applied(math.prod, self._whole(args[0]))
                if name == "rank":
                    return _applied(len, self.shape(args[0]))
            case ast.IfExp():
                return self._choice(tree, self.size)
        raise self._error(tree, "a dim")

    def _whole(self, tree: ast.expr) -> Formula:
        """A shape of which every dim is needed."""
        shape = self.shape(tree)
        return lambda site: tuple(map(_known, shape(site)))

    def _part(self, item: ast.expr) -> Formula:
        if isinstance(item, ast.Starred):
            return self.shape(item.value)
        size = self.size(item)

        def one_dim(site: Site) -> tuple[Any]:
            try:
                return (size(site),)
            except UnknownError:
                return (None,)

        return one_dim

    def _choice(self, tree: ast.IfExp, branch: Callable[[ast.expr], Formula]) -> Formula:
        test, yes, no = self._test(tree.test), branch(tree.body), branch(tree.orelse)
        return lambda site: yes(site) if test(site) else no(site)

    def _test(self, tree: ast.expr) -> Formula:
        match tree:
            case ast.Call(ast.Name("has"), [ast.Name(name)], []):
                self._check(name, [*self.inputs, *self.attributes])
                if name in self.attributes:
                    return lambda site: site.attr(name) is not None
                return lambda site: site.node.param(name) is not None
            case ast.Compare(ast.Name(name), [ast.Eq()], [ast.Constant(str(word))]):
                self._check(name, self.attributes)
                return lambda site: site.attr(name) == word
            case ast.Compare(left, [ast.Eq()], [right]):
                gap = _applied(operator.sub, self.size(left), self.size(right))
                return lambda site: _number(gap(site)) == 0
        size = self.size(tree)
        if isinstance(tree, ast.Name):  # an attribute that is absent counts as 0
            return lambda site: bool(size(site))
        return lambda site: _number(size(site)) != 0

    def _check(self, name: str, known: Collection[str]) -> None:
        if name not in known:
            remedy = did_you_mean(name, known) or f"use one of: {', '.join(known)}"
            raise FormulaError(f"unknown name '{name}'", remedy)

    def _check_kind(self, name: str, kind: AttrKind, wanted: str) -> None:
        if self.attributes[name] is not kind:
            raise FormulaError(f"attribute '{name}' is not {wanted}", f"it is declared as {self.attributes[name]}")

    def _error(self, tree: ast.expr, wanted: str) -> FormulaError:
        match tree:
            case ast.Name(name) if name in self.inputs:
                return FormulaError(f"'{name}' is a shape, not a dim", f"write {name}[0], or *{name} for all its dims")
            case ast.Name(name):
                self._check(name, [*self.inputs, *self.attributes, "unknown"])
            case ast.Call(ast.Name(name)):
                self._check(name, _FUNCTIONS)
            case ast.BinOp(op=ast.Div()):
                return FormulaError(f"'{ast.unparse(tree)}' need not be a whole number", "use // or ceil_div")
        return FormulaError(f"'{ast.unparse(tree)}' is not {wanted}", "see docs/shapes.md for what a formula may hold")


def _applied(function: Callable[..., Any], *args: Formula) -> Formula:
    return lambda site: function(*(_known(arg(site)) for arg in args))


def _known(operand: Any) -> Any:
    if operand is None:
        raise UnknownError
    return operand


def _nonzero(divisor: Any) -> Any:
    return _known(None if divisor == 0 else divisor)


def _slot(site: Site, name: str) -> int:
    """One formula serves all versions of its op, and this version may lack the input."""
    slot: int = _known(site.node.op.input_index.get(name))
    return slot


def _dim_at(shape: Shape, axis: Any) -> Dim:
    if not -len(shape) <= _number(axis) < len(shape):
        raise UnknownError
    return shape[int(axis)]


def _number(size: Any) -> Any:
    if size is None or isinstance(size, Expr):
        raise UnknownError
    return size
