"""The built-in rules, by purpose. docs/language.md gives the language."""
