"""Requests, from one protocol to another. What cannot be carried is refused by name, and never dropped."""
