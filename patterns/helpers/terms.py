"""The tensor builder, under the name that it had before `onnxc.extend` exported it."""

from onnxc.extend import Emitter, Term, emits

__all__ = ["Emitter", "Term", "emits"]
