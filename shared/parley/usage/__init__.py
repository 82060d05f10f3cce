"""What each user has spent, and how fast they may spend."""
