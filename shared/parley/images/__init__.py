"""Generating and editing images, by tool or by direct request."""
