"""Tools: which a run may use, how their arguments are checked, and how each kind is called."""
