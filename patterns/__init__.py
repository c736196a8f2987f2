"""The built-in rules and their helpers. README.md is the map."""
