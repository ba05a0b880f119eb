"""The SQL of the notification tables."""
