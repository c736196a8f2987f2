"""The passes. A large one is a package."""
