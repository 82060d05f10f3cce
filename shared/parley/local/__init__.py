"""Parley as one process on one machine."""
