"""A chat backend that never loses or doubles a message."""

__version__ = "0.1.0"
