"""The .pat language. docs/language.md is its reference."""
