"""Wiring: settings, then a backend, then services, then routes."""
