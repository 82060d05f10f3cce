"""Runs, and the log that records and fences each one."""
