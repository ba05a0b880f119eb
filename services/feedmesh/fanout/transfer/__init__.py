"""Import and export of read markers."""
