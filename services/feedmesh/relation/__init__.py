"""The relation service: follows, blocks, mutes, lists, followed tags and keyword filters."""
