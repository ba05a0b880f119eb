"""Import and export logic that the services share."""
