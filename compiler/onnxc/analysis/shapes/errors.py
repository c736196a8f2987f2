"""The two ways in which a shape rule gives no result."""


class UnknownError(Exception):
    """A rule needs a fact that is not known, so its results get no rank."""


class MismatchError(Exception):
    """The node cannot run, whatever the inputs."""
