"""The tensor builder: tensors with Python's operators, for rules that emit many ops, loops or regions.

What is known at compile time is folded at once. So one piece of code gives tables for static shapes, and shape
arithmetic for dynamic ones.
"""

from onnxc.rewrite.tensors.emitter import Emitter, emits
from onnxc.rewrite.tensors.term import Term

__all__ = ["Emitter", "Term", "emits"]
