"""The SQL of the discovery service."""
