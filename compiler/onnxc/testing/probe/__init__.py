"""Measures a toolchain by running small models on it, and writes what it finds as a target file."""
