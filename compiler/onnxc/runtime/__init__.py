"""All that runs models."""
