"""Bulk import and export of edges, lists and controls."""
