"""Other products' APIs: OpenAI's, Ollama's, and the sessions and realtime routes of `/v1`."""
