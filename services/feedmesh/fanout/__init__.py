"""The fanout service: inboxes in Redis, and the entry ids of home feeds."""
