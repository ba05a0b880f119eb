"""The search service: indexes posts and profiles, and returns the ids that match a query."""
