"""A tensor with Python's operators, and methods after NumPy's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from onnxc.ir import Array, DType, TensorType, Value
from onnxc.rewrite import literals
from onnxc.rewrite.rule import Declined

if TYPE_CHECKING:
    from onnxc.rewrite.tensors.emitter import Emitter


class Term:
    """Axes count from the front. Plain data on either side of an operator takes the Term's element type."""

    def __init__(self, emit: Emitter, value: Value) -> None:
        self.emit = emit
        self.value = value

    @property
    def dtype(self) -> DType:
        return self.emit.build.dtype(self.value)

    @property
    def rank(self) -> int:
        return self.emit.build.rank(self.value)

    @property
    def data(self) -> Array | None:
        return self.emit.build.try_data(self.value)

    @property
    def known(self) -> Any:
        """The one element, if that is all there is and it is known at compile time. Otherwise None."""
        data = self.data if self.emit.is_small(self.value) else None
        return literals.to_python(data.reshape(())) if data is not None and data.size == 1 else None

    def ranked(self, rank: int, dtype: DType | None = None) -> Term:
        """States what inference cannot see. A value that is in a graph is left as it is."""
        if self.value.rank is not None:
            return self
        term = self if self.value.graph is None else self.emit.op("Identity", self)
        term.value.type = TensorType(dtype or self.value.dtype, (None,) * rank)
        return term

    def shape(self) -> Term:
        if self.value.shape is not None and all(isinstance(size, int) for size in self.value.shape):
            return self.emit.term(list(self.value.shape), DType.i64)
        return self.emit.shared(self.value, lambda: self.emit.op("Shape", self))

    def dim(self, axis: int) -> Term:
        """A scalar. The axis may be negative."""
        if (shape := self.value.shape) is None:
            return self.emit.op("Gather", self.shape(), axis)
        if not -len(shape) <= axis < len(shape):
            raise Declined(f"there is no axis {axis} at rank {len(shape)}")
        if isinstance(size := shape[axis], int):
            return self.emit.term(size)
        key = size if size is not None else (self.value, axis % len(shape))
        return self.emit.shared(key, lambda: self.shape().take(axis % len(shape)))

    def dims(self) -> list[Term]:
        return [self.dim(axis) for axis in range(self.rank)]

    def cast(self, dtype: DType) -> Term:
        return self if dtype is self.dtype else self.emit.fold("Cast", self, to=dtype)

    def take(self, indices: Any, axis: int = 0) -> Term:
        """Gather, with indices that are not negative."""
        # Gather@11 allows negative indices, so stepping it down would add a guard for them.
        key = "Gather" if self.emit.opset >= 11 else "Gather@1"
        return self.emit.fold(key, self, self.emit.term(indices), axis=axis)

    def compress(self, mask: Term) -> Term:
        """The rows where a 1-D mask holds."""
        return self.emit.fold("Compress", self, mask, axis=0).ranked(self.rank)

    def reshape(self, dims: Sequence[Any]) -> Term:
        """A 0 is a size, as in NumPy. The shape is written as a constant wherever one will do."""
        wanted = [self.emit.term(size) for size in dims]
        sizes = [size.known for size in wanted]
        if self.value.shape == tuple(sizes) and None not in sizes:
            return self
        kept = [axis < (self.value.rank or 0) and size is self.dim(axis) for axis, size in enumerate(wanted)]
        if sizes.count(None) + sizes.count(-1) <= 1 and 0 not in sizes:
            shape = self.emit.term([size or -1 for size in sizes], DType.i64)
            result = self.emit.fold("Reshape", self, shape)
        elif all(size or same for size, same in zip(sizes, kept)):
            result = self.emit.op("Reshape", self, [size or 0 for size in sizes])
        else:
            result = self.emit.op("Reshape", self, self.emit.vector(wanted), allowzero=1)
        return result.ranked(len(dims))

    def flat(self) -> Term:
        return self if self.value.rank == 1 else self.reshape([-1])

    def scalar(self) -> Term:
        return self.reshape([])

    def expand(self, dims: Sequence[Any]) -> Term:
        shape = self.emit.vector(dims)
        if (sizes := shape.data) is not None and self.value.shape == tuple(sizes.tolist()):
            return self
        return self.emit.op("Expand", self, shape).ranked(len(dims))

    def unsqueeze(self, *axes: int) -> Term:
        return self.emit.fold("Unsqueeze", self, axes=list(axes)) if axes else self

    def squeeze(self, *axes: int) -> Term:
        return self.emit.fold("Squeeze", self, axes=list(axes)) if axes else self

    def trail(self, count: int) -> Term:
        """With `count` more dims of size 1 at the end."""
        return self.unsqueeze(*range(self.rank, self.rank + count))

    def transpose(self, order: Sequence[int]) -> Term:
        return self if list(order) == sorted(order) else self.emit.fold("Transpose", self, perm=list(order))

    def sum(self, *axes: int, keep: bool = False) -> Term:
        return self.emit.fold("ReduceSum", self, axes=list(axes), keepdims=int(keep)) if axes else self

    def floor(self) -> Term:
        return self.emit.fold("Floor", self)

    def ceil(self) -> Term:
        return self.emit.fold("Ceil", self)

    def minimum(self, other: Any) -> Term:
        return self.emit.where(self < other, self, other) if self._compares_as_float else self._binary("Min", other)

    def maximum(self, other: Any) -> Term:
        return self.emit.where(self > other, self, other) if self._compares_as_float else self._binary("Max", other)

    def clip(self, low: Any, high: Any) -> Term:
        return self.maximum(low).minimum(high)

    def equals(self, other: Any) -> Term:
        return self._binary("Equal", other)

    @property
    def _compares_as_float(self) -> bool:
        """Before opset 9 only floats compare. float64 holds any index, but the legalizer cannot know this is one."""
        return self.dtype.is_int and self.emit.opset < 9

    def _like(self, other: Any) -> Term:
        return self.emit.term(other, self.dtype)

    def _binary(self, key: str, other: Any, neutral: int | None = None) -> Term:
        right = self._like(other)
        if neutral is not None and right.value.shape == () and right.known == neutral:
            return self
        if key in ("Add", "Mul") and self.value.shape == () and self.known == neutral:
            return right
        return self.emit.fold(key, self, right)

    def __add__(self, other: Any) -> Term:
        return self._binary("Add", other, 0)

    def __sub__(self, other: Any) -> Term:
        return self._binary("Sub", other, 0)

    def __mul__(self, other: Any) -> Term:
        return self._binary("Mul", other, 1)

    def __truediv__(self, other: Any) -> Term:
        """Integers round toward zero."""
        return self._binary("Div", other, 1)

    def __mod__(self, other: Any) -> Term:
        """Of integers, by a positive divisor."""
        if not self._compares_as_float:
            return self._binary("Mod@13", other)
        divisor = self._like(other)
        rest = self - self / divisor * divisor
        return rest + (rest < 0).cast(self.dtype) * divisor

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> Term:
        return self._like(other) - self

    def __rtruediv__(self, other: Any) -> Term:
        return self._like(other) / self

    def __neg__(self) -> Term:
        return self.emit.fold("Neg", self)

    def __abs__(self) -> Term:
        return self.emit.fold("Abs", self)

    def __lt__(self, other: Any) -> Term:
        if self._compares_as_float:
            return self.cast(DType.f64) < self._like(other).cast(DType.f64)
        return self._binary("Less", other)

    def __gt__(self, other: Any) -> Term:
        return self._like(other) < self

    def __and__(self, other: Any) -> Term:
        return self._binary("And", other)

    def __or__(self, other: Any) -> Term:
        return self._binary("Or", other)

    def __invert__(self) -> Term:
        return self.emit.fold("Not", self)
