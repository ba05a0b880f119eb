"""Bulk import and export of accounts."""
