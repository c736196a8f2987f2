"""Experiments: copy a model, make choices in it, run it, judge it, and keep or undo them."""
