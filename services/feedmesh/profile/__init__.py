"""The profile service: accounts, their moderation and their deletion."""
