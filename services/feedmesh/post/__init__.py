"""The post service: posts, reposts and pins, and the indexes through which feeds find them."""
