"""Import and export of reactions and view counts."""
