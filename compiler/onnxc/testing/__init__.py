"""Tests by small generated models: `rules` tests a rule, and `probe` measures a toolchain."""
