"""Passes that change how numbers are held. Each scheme has a package; the modules here serve them all."""
