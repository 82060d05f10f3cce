"""Sessions, which are ordinary chats under the names and shapes of `/v1/chat`."""
