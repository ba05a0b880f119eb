"""Imports rows from files, and exports rows as JSON Lines."""
