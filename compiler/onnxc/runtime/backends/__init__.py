"""What loads, runs and times a model. `base.py` has the interface."""
