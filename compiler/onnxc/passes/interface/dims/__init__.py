"""Frees or changes a dim whose size the export has baked into the graph."""
