"""Describes and compares models, and changes nothing."""
