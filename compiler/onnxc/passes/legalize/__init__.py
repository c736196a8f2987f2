"""The passes that make a model legal for its target."""
