"""Task management, request batching, rate limiting and circuit breaking."""
