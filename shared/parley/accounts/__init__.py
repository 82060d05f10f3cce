"""Users, the ways they prove who they are, and their secrets."""
