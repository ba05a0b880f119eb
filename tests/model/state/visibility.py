"""The model's visibility rules, counters and viewer state."""

from tests.model.state.entities import PHRASES, ModelState


def _is_unrestricted(post):
    """Returns whether `post` is PUBLIC or inherits its audience, and so adds no restriction of its own."""
    return post.visibility == "PUBLIC" or post.inherits_audience


class VisibilityModel(ModelState):
    def is_blocked(self, user, other):
        return (user, other) in self.blocks or (other, user) in self.blocks

    def can_see(self, viewer, post):
        author = post.author
        if post.deleted:
            return False
        if viewer == author:
            return True
        if self.is_blocked(viewer, author) or post.taken_down or author in self.suspended:
            return False
        return self._passes_ancestor_rules(viewer, post) and self._passes_own_rules(viewer, post)

    def get_thread_replies(self, viewer, post):
        """Returns the direct replies to `post` that GetThread lists, including placeholders, oldest first."""
        return [reply for reply in self.posts if reply.parent is post and self.is_in_thread(viewer, reply)]

    def is_in_thread(self, viewer, post):
        """Returns whether `post` or one of its descendants is visible to `viewer`."""
        return self.can_see(viewer, post) or bool(self.get_thread_replies(viewer, post))

    def is_muted(self, viewer, post, reposter=None):
        return any((viewer, user) in self.mutes for user in (post.author, reposter)) or self.is_filtered(viewer, post)

    def is_excluded_by_privacy(self, viewer, user):
        return user in self.private and viewer != user and (viewer, user) not in self.follows

    def is_shareable(self, post):
        """Returns whether `post` and all its ancestors are PUBLIC posts of public accounts."""
        private_accounts = self.private | self.deleted_while_private
        return all(
            thread_post.visibility == "PUBLIC" and thread_post.author not in private_accounts
            for thread_post in (post, *post.ancestors)
        )

    def is_filtered(self, viewer, post):
        keywords, _ = PHRASES[post.phrase]
        return viewer != post.author and any((viewer, keyword) in self.filters for keyword in keywords)

    def can_see_quote(self, viewer, post):
        quoted = post.quoted
        return (
            self.can_see(viewer, quoted)
            and (viewer, quoted.author) not in self.mutes
            and not self.is_filtered(viewer, quoted)
        )

    def can_see_activity(self, viewer, user):
        """Returns whether the likes and reposts of `user` are visible to `viewer`."""
        hidden = self.is_blocked(viewer, user) or user in self.suspended or self.is_excluded_by_privacy(viewer, user)
        return viewer == user or not hidden

    def get_reposts(self, post):
        return {entry.creator_id: entry for entry in self.entries if entry.post is post and entry.is_repost}

    def get_counters(self, post):
        return {
            "likes": sum(post in posts for posts in self.likes.values()),
            "bookmarks": sum(post in posts for posts in self.bookmarks.values()),
            "reposts": len(self.get_reposts(post)),
            "replies": sum(other.parent is post and self._is_counted_reply(other) for other in self._get_live_posts()),
            "quotes": sum(other.quoted is post and self.is_shareable(other) for other in self._get_live_posts()),
        }

    def get_viewer_state(self, viewer, post):
        may_write = viewer not in self.suspended
        return {
            "liked": post in self.likes[viewer],
            "bookmarked": post in self.bookmarks[viewer],
            "reposted": viewer in self.get_reposts(post),
            "follows_author": (viewer, post.author) in self.follows,
            "can_reply": may_write and self._can_reply(viewer, post) and not self._is_blocked_in_thread(viewer, post),
            "can_repost": may_write and self.is_shareable(post),
            "can_quote": may_write and self._can_quote(viewer, post),
        }

    def get_profile_counts(self, user):
        return {
            "followers": sum(target == user for _, target in self.follows),
            "following": sum(follower == user for follower, _ in self.follows),
            "posts": sum(
                post.author == user and post.visibility == "PUBLIC" and not (post.deleted or post.taken_down)
                for post in self.posts
            ),
        }

    def get_relationship(self, user, target):
        outgoing, incoming = (user, target), (target, user)
        return {
            "following": outgoing in self.follows,
            "followed_by": incoming in self.follows,
            "requested": outgoing in self.requests,
            "requested_by": incoming in self.requests,
            "blocking": outgoing in self.blocks,
            "blocked_by": incoming in self.blocks,
            "muting": outgoing in self.mutes,
            "hiding_reposts": outgoing in self.hidden_reposts,
        }

    def _passes_own_rules(self, viewer, post):
        return viewer in post.addressees or (
            not self.is_excluded_by_privacy(viewer, post.author) and self._is_in_audience(viewer, post)
        )

    def _passes_ancestor_rules(self, viewer, post):
        return not self._has_lost_inherited_access(viewer, post) and all(
            self._is_in_ancestor_audience(viewer, ancestor) for ancestor in post.ancestors
        )

    def _has_lost_inherited_access(self, viewer, post):
        """Returns whether `viewer` is outside the inherited audience of `post` because an ancestor's author is
        deleted.

        That audience is reduced to the author and the addressees of `post`.
        """
        return (
            post.inherits_audience
            and any(ancestor.author in self.deleted_accounts for ancestor in post.ancestors)
            and viewer not in post.addressees | {post.author}
        )

    def _is_in_ancestor_audience(self, viewer, ancestor):
        """Returns whether `viewer` is in the audience of `ancestor`, ignoring post deletion, expiry, takedown and
        suspension.
        """
        author = ancestor.author
        if self._has_lost_inherited_access(viewer, ancestor):
            return False
        if author in self.deleted_accounts:
            was_public = ancestor.visibility == "PUBLIC" and author not in self.deleted_while_private
            return was_public or viewer in ancestor.addressees
        if viewer == author or (_is_unrestricted(ancestor) and author not in self.private):
            return True
        return not self.is_blocked(viewer, author) and self._passes_own_rules(viewer, ancestor)

    def _is_blocked_in_thread(self, user, parent):
        """Returns whether a block prevents `user` from replying to `parent`."""
        authors = [post.author for post in (parent, *parent.ancestors)]
        return user != authors[-1] and any(
            self.is_blocked(user, author) for author in set(authors) - self.deleted_accounts
        )

    def _is_in_audience(self, viewer, post):
        if post.inherits_audience:
            return True
        follows = (viewer, post.author) in self.follows
        return {
            "PUBLIC": True,
            "FOLLOWERS": follows,
            "MUTUALS": follows and (post.author, viewer) in self.follows,
            "LISTED": viewer in self.lists.get((post.author, post.list_id), ()),
            "DIRECT": False,
        }[post.visibility]

    def _can_reply(self, user, post):
        allowed = {
            "EVERYONE": True,
            "FOLLOWERS": (user, post.author) in self.follows,
            "MENTIONED": user in post.mentions,
            "NOBODY": False,
        }
        return user == post.author or allowed[post.reply_policy]

    def _can_quote(self, user, post):
        return self.is_shareable(post) and (user == post.author or post.quote_policy == "ALLOW")

    def _get_live_posts(self):
        return [post for post in self.posts if not (post.deleted or post.taken_down or post.author in self.suspended)]

    def _is_counted_reply(self, reply):
        """Returns whether `reply` is visible to the parent's entire audience, ignoring blocks."""
        parent, root = reply.parent, reply.ancestors[-1]
        is_parent_direct = parent.visibility == "DIRECT" and not parent.inherits_audience
        if is_parent_direct and parent.addressees | {parent.author} <= reply.addressees | {reply.author}:
            return True
        if reply.author in self.private and reply.author not in (parent.author, root.author):
            return False
        return _is_unrestricted(reply) or (
            reply.visibility in ("FOLLOWERS", "MUTUALS", "LISTED")
            and not parent.inherits_audience
            and (reply.author, reply.visibility, reply.list_id) == (parent.author, parent.visibility, parent.list_id)
        )
