"""The notification service: records the actions that notify an account, and lists and streams them in groups."""
