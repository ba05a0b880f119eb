"""Import and export of posts, revisions, reposts and pins."""
