"""The instructions and model that a chat answers with."""
