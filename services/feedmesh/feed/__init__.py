"""The feed service: aggregates the other services' data into pages, and stores nothing itself."""
