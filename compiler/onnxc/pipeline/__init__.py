"""What runs passes: their interface, the manager, the catalog, options and the report."""
