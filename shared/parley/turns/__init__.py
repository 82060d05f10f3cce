"""The engine: accept a message, step its run, finish it, and recover it after a crash."""
