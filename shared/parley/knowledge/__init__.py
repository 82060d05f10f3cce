"""What Parley keeps from past chats: summaries, search, history tools and lessons."""
