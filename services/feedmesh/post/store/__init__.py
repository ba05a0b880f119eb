"""All SQL of the post service."""
