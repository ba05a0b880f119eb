"""The model's state. Ids only identify entities; `Entry.sequence` defines their order."""

from collections import defaultdict
from dataclasses import dataclass, field

ANONYMOUS = 0
# Maps each normalized keyword to its input variants.
KEYWORDS = {"cat": ("cat", "ＣＡＴ!"), "剧透": ("剧透",)}
# Maps each phrase that a post may contain to its (keywords, tag indexes). {0} and {1} are the model's two tags.
PHRASES = {
    "": ((), ()),
    "#{0}": ((), (0,)),
    "#{1}": ((), (1,)),
    "#{0} #{1}": ((), (0, 1)),
    "#{0} Cat!": (("cat",), (0,)),
    "有剧透内容": (("剧透",), ()),
    "ｃａｔ": (("cat",), ()),
    "category 剧，透 {0}": ((), ()),
}


@dataclass(eq=False)
class Post:
    id: int
    author: int
    text: str
    visibility: str = ""
    mentions: frozenset = frozenset()
    list_id: int = 0
    parent: Post | None = field(default=None, repr=False)
    quoted: Post | None = field(default=None, repr=False)
    reply_policy: str = "EVERYONE"
    quote_policy: str = "ALLOW"
    deleted: bool = False
    taken_down: bool = False
    # The key of PHRASES that `text` ends with.
    phrase: str = ""
    media: bool = False
    inherits_audience: bool = False
    edit_count: int = 0

    @property
    def ancestors(self):
        """Returns the ancestor posts, ordered from the parent to the root."""
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def addressees(self):
        """Returns the ids of the mentioned accounts and of the parent's author."""
        return self.mentions | {ancestor.author for ancestor in self.ancestors[:1]}


@dataclass(frozen=True, eq=False)
class Entry:
    id: int
    creator_id: int
    post: Post
    # Increments from 1 for published entries. For an imported entry, it is the negated age in seconds.
    sequence: int

    @property
    def is_repost(self):
        return self.id != self.post.id


class ModelState:
    def __init__(self):
        self.private, self.suspended, self.deleted_accounts = set(), set(), set()
        self.deleted_while_private = set()
        # The accounts whose privacy was set after the last `settle`.
        self.unsettled_privacy = set()
        # The `hidden` value of each account's moderation records, oldest first.
        self.moderation_logs = defaultdict(list)
        # Sets of (acting account id, target account id) pairs.
        self.follows, self.requests, self.blocks, self.mutes = set(), set(), set(), set()
        self.hidden_reposts = set()
        # Sets of (account id, tag index) and (account id, keyword) pairs, respectively.
        self.tags, self.filters = set(), set()
        # Maps (owner id, list id) to the set of member ids.
        self.lists = {}
        self.posts = []
        self.entries = []
        self.clock = 0
        # Each maps an account id to the posts that it liked, bookmarked or pinned, oldest action first.
        self.likes, self.bookmarks, self.pins = defaultdict(list), defaultdict(list), defaultdict(list)
        self.read_markers = {}
        # Maps each recipient id to its notifications, keyed by (kind, post, actor id).
        self.notifications = defaultdict(dict)
        # The number of completed `settle` calls.
        self.settle_count = 0
