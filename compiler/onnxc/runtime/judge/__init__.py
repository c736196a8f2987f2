"""Whether results agree: as whole outputs, or element by element."""
