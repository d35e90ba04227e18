"""Grade apples from ordinary camera images."""

__version__ = "0.1.0"
