"""The search index: the engine interface and its two implementations."""
