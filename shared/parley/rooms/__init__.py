"""People, and the direct messages and channels that they share with each other and with agents."""
