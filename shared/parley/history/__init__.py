"""Chats that last: forks, share links, import, export and the deletion of an account."""
