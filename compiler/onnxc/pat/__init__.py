"""The .pat language. docs/language.md is its reference."""

from onnxc.pat.functions import builds

__all__ = ["builds"]
