"""All SQL of the relation service."""
