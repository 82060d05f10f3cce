"""The five ports, their adapters, and the typed store that stands on them."""
