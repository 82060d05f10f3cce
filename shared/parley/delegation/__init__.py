"""Child runs: tasks that an agent hands to another model, in a chat of their own."""
