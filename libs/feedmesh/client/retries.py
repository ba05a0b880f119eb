"""The retry policy: which failed calls are retried, and after what delay."""

import random
import re
from typing import Any

from feedmesh.client.errors import FeedmeshError, ResourceExhausted, Unavailable

_INITIAL_BACKOFF_SECONDS = 0.05
# Matches read RPCs, and write RPCs that set a state. Any other RPC is idempotent only if it has a `request_id`. The
# pattern omits edits and moderation, which append to a history, and imports, whose retry would return incorrect
# counts.
_IDEMPOTENT_RPC_PATTERN = re.compile(
    "(Get|BatchGet|List|Search|Refresh|Explain|Open|Mark|Set|Update|Upsert|Schedule|Delete|Remove|Follow|Unfollow"
    "|Block|Unblock|Mute|Unmute|Accept|Reject|Repost|Unrepost|CreateList|Watch)[A-Z]"
)


def is_retryable(request: Any, error: FeedmeshError) -> bool:
    if isinstance(error, ResourceExhausted):
        # A rejection with `retry_after` has no side effects, so any request may be retried.
        return error.retry_after is not None
    return isinstance(error, Unavailable) and _is_idempotent(request)


def compute_retry_delay(error: FeedmeshError, attempt_index: int) -> float:
    """Returns the server's `retry_after` plus an exponential backoff with jitter, in seconds."""
    return (error.retry_after or 0) + random.uniform(0.5, 1) * _INITIAL_BACKOFF_SECONDS * 2.0**attempt_index


def _is_idempotent(request: Any) -> bool:
    name = request.DESCRIPTOR.name
    if name == "CreateProfileRequest":
        # Without `user_id` or `external_id`, a retry would create a second account, or conflict with the username of
        # the first attempt.
        return bool(request.user_id or request.external_id)
    return bool(_IDEMPOTENT_RPC_PATTERN.match(name) or getattr(request, "request_id", ""))
