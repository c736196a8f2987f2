"""What is known about operators, as TOML. docs/dialects.md gives the format."""
