"""An in-memory model of the API's rules. It imports nothing from the product, and `FeedModel` combines all parts.

entities       the model's state
visibility     visibility rules, counters and viewer state
feeds          the entries of each feed
notifications  notifications
writes         the writes
"""

from tests.model.state.entities import ANONYMOUS, KEYWORDS, PHRASES, Post
from tests.model.state.feeds import deduplicate_entries
from tests.model.state.writes import FeedModel, RejectedError

__all__ = ["ANONYMOUS", "KEYWORDS", "PHRASES", "FeedModel", "Post", "RejectedError", "deduplicate_entries"]
