"""Reminders and monitors: instructions that run in a chat at set times."""
