"""Python helpers that the built-in rules import."""
