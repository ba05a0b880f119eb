"""The SQL of the fanout service."""
