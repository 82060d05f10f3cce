"""Images in a chat: taking them in, making them safe, and keeping them private."""
