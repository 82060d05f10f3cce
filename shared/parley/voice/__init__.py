"""Voice input: one short recording in, text out."""
