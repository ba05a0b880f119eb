"""WatchHomeFeed: the home feed as a server stream."""
