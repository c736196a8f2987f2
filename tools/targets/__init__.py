"""Regenerates the built-in target files on the real toolchains."""
