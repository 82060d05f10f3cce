"""Agents that run elsewhere, and answer in Parley's chats by callback."""
