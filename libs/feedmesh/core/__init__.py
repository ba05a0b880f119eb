"""Errors, validation, ids and pagination, which every other package may use."""
