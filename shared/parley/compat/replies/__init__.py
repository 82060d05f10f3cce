"""A model's reply, in the shape that each kind of client expects."""
