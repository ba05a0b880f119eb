"""The clients' methods. Written by `make docs` from the protos: do not edit."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterable, Iterator, Mapping
from datetime import datetime
from typing import cast

from feedmesh.client.blocking import BlockingCaller
from feedmesh.client.calling import Caller, build
from feedmesh.v1 import counter_pb2, counter_transfer_pb2, discovery_pb2, fanout_pb2, fanout_transfer_pb2, feed_controls_pb2, feed_live_pb2, feed_pb2, notification_pb2, post_controls_pb2, post_pb2, post_transfer_pb2, profile_deletion_pb2, profile_pb2, profile_transfer_pb2, relation_controls_pb2, relation_pb2, relation_transfer_pb2, resources_pb2, search_pb2, transfer_pb2


class AsyncClient(Caller):
    """For one event loop."""

    async def delete_account(self, *, user_id: int, timeout: float | None = None) -> profile_deletion_pb2.DeleteAccountResponse:
        "Hides an account at once and frees its username and external id, then erases it from every service. It cannot be undone, and the account's id is never used again. Moderation decisions are kept, and a suspended account's external id stays banned until ReinstateAccount."
        return cast(profile_deletion_pb2.DeleteAccountResponse, await self.call(build(profile_deletion_pb2.DeleteAccountRequest, ('user_id',), user_id=user_id), timeout=timeout))

    async def set_like(self, *, user_id: int, post_id: int, liked: bool, timeout: float | None = None) -> counter_pb2.SetLikeResponse:
        'Sets whether an account likes a post. Liking needs sight of the post; undoing does not.'
        return cast(counter_pb2.SetLikeResponse, await self.call(build(counter_pb2.SetLikeRequest, ('user_id', 'post_id', 'liked'), user_id=user_id, post_id=post_id, liked=liked), timeout=timeout))

    async def set_bookmark(self, *, user_id: int, post_id: int, bookmarked: bool, timeout: float | None = None) -> counter_pb2.SetBookmarkResponse:
        'Sets whether an account has bookmarked a post. Bookmarking needs sight of the post; undoing does not.'
        return cast(counter_pb2.SetBookmarkResponse, await self.call(build(counter_pb2.SetBookmarkRequest, ('user_id', 'post_id', 'bookmarked'), user_id=user_id, post_id=post_id, bookmarked=bookmarked), timeout=timeout))

    async def set_vote(self, *, user_id: int, post_id: int, options: Iterable[int], timeout: float | None = None) -> counter_pb2.SetVoteResponse:
        "Sets an account's vote in an open poll that it may see."
        return cast(counter_pb2.SetVoteResponse, await self.call(build(counter_pb2.SetVoteRequest, ('user_id', 'post_id', 'options'), user_id=user_id, post_id=post_id, options=options), timeout=timeout))

    async def record_views(self, *, views: Iterable[counter_pb2.View], request_id: str | None = None, timeout: float | None = None) -> counter_pb2.RecordViewsResponse:
        'Adds one view for each of up to 1,000 pairs. Pairs whose viewer may not see the post are dropped without a word.'
        return cast(counter_pb2.RecordViewsResponse, await self.call(build(counter_pb2.RecordViewsRequest, ('views',), views=views, request_id=request_id), timeout=timeout))

    async def get_list_feed(self, *, viewer_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_controls_pb2.GetListFeedResponse:
        "Pages through the entries of the members of one of the viewer's lists, newest first."
        return cast(feed_controls_pb2.GetListFeedResponse, await self.call(build(feed_controls_pb2.GetListFeedRequest, ('viewer_id', 'list_id'), viewer_id=viewer_id, list_id=list_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_list_feed(self, *, viewer_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_list_feed`, fetched as they are needed.'
        async for page in self.pages(build(feed_controls_pb2.GetListFeedRequest, ('viewer_id', 'list_id'), viewer_id=viewer_id, list_id=list_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def get_mentions_feed(self, *, viewer_id: int, direct_only: bool | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_controls_pb2.GetMentionsFeedResponse:
        "Pages through the posts that mention or answer the viewer, and the viewer's own direct posts, newest first."
        return cast(feed_controls_pb2.GetMentionsFeedResponse, await self.call(build(feed_controls_pb2.GetMentionsFeedRequest, ('viewer_id',), viewer_id=viewer_id, direct_only=direct_only, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_mentions_feed(self, *, viewer_id: int, direct_only: bool | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_mentions_feed`, fetched as they are needed.'
        async for page in self.pages(build(feed_controls_pb2.GetMentionsFeedRequest, ('viewer_id',), viewer_id=viewer_id, direct_only=direct_only, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def list_pinned_posts(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_controls_pb2.ListPinnedPostsResponse:
        "Lists an account's pinned posts, the last pinned first."
        return cast(feed_controls_pb2.ListPinnedPostsResponse, await self.call(build(feed_controls_pb2.ListPinnedPostsRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_pinned_posts(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_pinned_posts`, fetched as they are needed.'
        async for page in self.pages(build(feed_controls_pb2.ListPinnedPostsRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def watch_home_feed(self, *, viewer_id: int, resume_token: str | None = None, window: int | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncGenerator[feed_live_pb2.WatchHomeFeedResponse, None]:
        'Streams what is new in the home feed, and edits and removals among its newest entries. The first message comes at once. It skips nothing and may repeat: keep items by entry_id.'
        return self.stream(build(feed_live_pb2.WatchHomeFeedRequest, ('viewer_id',), viewer_id=viewer_id, resume_token=resume_token, window=window, read_mask=read_mask), timeout=timeout)

    async def get_home_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetHomeFeedResponse:
        'Pages through the entries of the viewer and of the accounts that the viewer follows, newest first.'
        return cast(feed_pb2.GetHomeFeedResponse, await self.call(build(feed_pb2.GetHomeFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_home_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_home_feed`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.GetHomeFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def refresh_home_feed(self, *, viewer_id: int, refresh_token: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.RefreshHomeFeedResponse:
        'Pages through what is new in the home feed, newest first. It skips nothing and may repeat: drop repeats by entry_id.'
        return cast(feed_pb2.RefreshHomeFeedResponse, await self.call(build(feed_pb2.RefreshHomeFeedRequest, ('viewer_id', 'refresh_token'), viewer_id=viewer_id, refresh_token=refresh_token, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_refresh_home_feed(self, *, viewer_id: int, refresh_token: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `refresh_home_feed`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.RefreshHomeFeedRequest, ('viewer_id', 'refresh_token'), viewer_id=viewer_id, refresh_token=refresh_token, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def get_unread_count(self, *, viewer_id: int, timeout: float | None = None) -> feed_pb2.GetUnreadCountResponse:
        'Counts the entries of others in the home feed above the read marker.'
        return cast(feed_pb2.GetUnreadCountResponse, await self.call(build(feed_pb2.GetUnreadCountRequest, ('viewer_id',), viewer_id=viewer_id), timeout=timeout))

    async def mark_read(self, *, viewer_id: int, entry_id: int | None = None, timeout: float | None = None) -> feed_pb2.MarkReadResponse:
        'Moves the read marker forward, never back.'
        return cast(feed_pb2.MarkReadResponse, await self.call(build(feed_pb2.MarkReadRequest, ('viewer_id',), viewer_id=viewer_id, entry_id=entry_id), timeout=timeout))

    async def open_session(self, *, viewer_id: int, timeout: float | None = None) -> feed_pb2.OpenSessionResponse:
        'Says that the viewer is about to read: marks the viewer active and catches the inbox up in the background.'
        return cast(feed_pb2.OpenSessionResponse, await self.call(build(feed_pb2.OpenSessionRequest, ('viewer_id',), viewer_id=viewer_id), timeout=timeout))

    async def get_user_feed(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, exclude_replies: bool | None = None, only_media: bool | None = None, timeout: float | None = None) -> feed_pb2.GetUserFeedResponse:
        "Pages through one account's entries, replies included, newest first."
        return cast(feed_pb2.GetUserFeedResponse, await self.call(build(feed_pb2.GetUserFeedRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask, exclude_replies=exclude_replies, only_media=only_media), timeout=timeout))

    async def iter_user_feed(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, exclude_replies: bool | None = None, only_media: bool | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_user_feed`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.GetUserFeedRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask, exclude_replies=exclude_replies, only_media=only_media), timeout=timeout):
            for element in page.items:
                yield element

    async def get_post(self, *, viewer_id: int | None = None, post_id: int, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetPostResponse:
        'Reads one post.'
        return cast(feed_pb2.GetPostResponse, await self.call(build(feed_pb2.GetPostRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, read_mask=read_mask), timeout=timeout))

    async def batch_get_posts(self, *, viewer_id: int | None = None, post_ids: Iterable[int], read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.BatchGetPostsResponse:
        "Hydrates the caller's own list of posts."
        return cast(feed_pb2.BatchGetPostsResponse, await self.call(build(feed_pb2.BatchGetPostsRequest, ('post_ids',), viewer_id=viewer_id, post_ids=post_ids, read_mask=read_mask), timeout=timeout))

    async def get_thread(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetThreadResponse:
        'Reads a post with its ancestors, and pages through its direct replies, oldest first.'
        return cast(feed_pb2.GetThreadResponse, await self.call(build(feed_pb2.GetThreadRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_thread(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `replies` of every page of `get_thread`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.GetThreadRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.replies:
                yield element

    async def list_post_revisions(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListPostRevisionsResponse:
        "Lists a post's earlier states, of those that the viewer could see."
        return cast(feed_pb2.ListPostRevisionsResponse, await self.call(build(feed_pb2.ListPostRevisionsRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_post_revisions(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[resources_pb2.Post]:
        'The `revisions` of every page of `list_post_revisions`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListPostRevisionsRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.revisions:
                yield element

    async def list_liked_posts(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.ListLikedPostsResponse:
        'Pages through the posts that the viewer likes, by the time of the like.'
        return cast(feed_pb2.ListLikedPostsResponse, await self.call(build(feed_pb2.ListLikedPostsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_liked_posts(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_liked_posts`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListLikedPostsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def list_bookmarks(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.ListBookmarksResponse:
        "Pages through the viewer's bookmarks, by the time of the bookmark."
        return cast(feed_pb2.ListBookmarksResponse, await self.call(build(feed_pb2.ListBookmarksRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_bookmarks(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_bookmarks`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListBookmarksRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def get_profile_view(self, *, viewer_id: int | None = None, user_id: int, timeout: float | None = None) -> feed_pb2.GetProfileViewResponse:
        'Reads a profile with its counts and its relationship to the viewer.'
        return cast(feed_pb2.GetProfileViewResponse, await self.call(build(feed_pb2.GetProfileViewRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id), timeout=timeout))

    async def list_follower_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListFollowerProfilesResponse:
        "Lists an account's followers. A private account's show only to it and its followers."
        return cast(feed_pb2.ListFollowerProfilesResponse, await self.call(build(feed_pb2.ListFollowerProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_follower_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_follower_profiles`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListFollowerProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    async def list_following_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListFollowingProfilesResponse:
        "Lists whom an account follows. A private account's show only to it and its followers."
        return cast(feed_pb2.ListFollowingProfilesResponse, await self.call(build(feed_pb2.ListFollowingProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_following_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_following_profiles`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListFollowingProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    async def list_likers(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListLikersResponse:
        'Lists who likes a post. Private accounts show only to their followers, and so do the likers of their posts.'
        return cast(feed_pb2.ListLikersResponse, await self.call(build(feed_pb2.ListLikersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_likers(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_likers`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListLikersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    async def list_reposters(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListRepostersResponse:
        'Lists who has reposted a post. Private accounts show only to their followers.'
        return cast(feed_pb2.ListRepostersResponse, await self.call(build(feed_pb2.ListRepostersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_reposters(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_reposters`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListRepostersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    async def get_for_you_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetForYouFeedResponse:
        'Pages through the home timeline, ranked, and blended with trending, interesting and promoted posts.'
        return cast(feed_pb2.GetForYouFeedResponse, await self.call(build(feed_pb2.GetForYouFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_for_you_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_for_you_feed`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.GetForYouFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def search_posts(self, *, viewer_id: int | None = None, query: str | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, order: search_pb2.SearchOrder.ValueType | str | None = None, filter: search_pb2.SearchFilter | None = None, count_total: bool | None = None, timeout: float | None = None) -> feed_pb2.SearchPostsResponse:
        'Finds public posts.'
        return cast(feed_pb2.SearchPostsResponse, await self.call(build(feed_pb2.SearchPostsRequest, (), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token, read_mask=read_mask, order=order, filter=filter, count_total=count_total), timeout=timeout))

    async def iter_search_posts(self, *, viewer_id: int | None = None, query: str | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, order: search_pb2.SearchOrder.ValueType | str | None = None, filter: search_pb2.SearchFilter | None = None, count_total: bool | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `search_posts`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.SearchPostsRequest, (), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token, read_mask=read_mask, order=order, filter=filter, count_total=count_total), timeout=timeout):
            for element in page.items:
                yield element

    async def search_people(self, *, viewer_id: int | None = None, query: str, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.SearchPeopleResponse:
        'Finds accounts by username and display name.'
        return cast(feed_pb2.SearchPeopleResponse, await self.call(build(feed_pb2.SearchPeopleRequest, ('query',), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_search_people(self, *, viewer_id: int | None = None, query: str, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `search_people`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.SearchPeopleRequest, ('query',), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    async def get_tag_feed(self, *, viewer_id: int | None = None, tag: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetTagFeedResponse:
        'Pages through the public posts with a hashtag, newest first.'
        return cast(feed_pb2.GetTagFeedResponse, await self.call(build(feed_pb2.GetTagFeedRequest, ('tag',), viewer_id=viewer_id, tag=tag, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_tag_feed(self, *, viewer_id: int | None = None, tag: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_tag_feed`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.GetTagFeedRequest, ('tag',), viewer_id=viewer_id, tag=tag, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def list_trending_posts(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.ListTrendingPostsResponse:
        'Pages through up to 200 public posts that many accounts have engaged with lately.'
        return cast(feed_pb2.ListTrendingPostsResponse, await self.call(build(feed_pb2.ListTrendingPostsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    async def iter_trending_posts(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_trending_posts`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListTrendingPostsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    async def list_trending_tags(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListTrendingTagsResponse:
        'Pages through up to 50 hashtags that many accounts have used or engaged with lately.'
        return cast(feed_pb2.ListTrendingTagsResponse, await self.call(build(feed_pb2.ListTrendingTagsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_trending_tags(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.TrendingTag]:
        'The `tags` of every page of `list_trending_tags`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListTrendingTagsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.tags:
                yield element

    async def list_suggestions(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListSuggestionsResponse:
        'Pages through up to 200 people whom the viewer may know.'
        return cast(feed_pb2.ListSuggestionsResponse, await self.call(build(feed_pb2.ListSuggestionsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_suggestions(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[feed_pb2.Suggestion]:
        'The `suggestions` of every page of `list_suggestions`, fetched as they are needed.'
        async for page in self.pages(build(feed_pb2.ListSuggestionsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.suggestions:
                yield element

    async def list_notifications(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> notification_pb2.ListNotificationsResponse:
        "Lists the viewer's notifications, grouped by kind and subject, newest first."
        return cast(notification_pb2.ListNotificationsResponse, await self.call(build(notification_pb2.ListNotificationsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_notifications(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[notification_pb2.NotificationGroup]:
        'The `groups` of every page of `list_notifications`, fetched as they are needed.'
        async for page in self.pages(build(notification_pb2.ListNotificationsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.groups:
                yield element

    async def get_unread_notification_count(self, *, viewer_id: int, timeout: float | None = None) -> notification_pb2.GetUnreadNotificationCountResponse:
        "Counts the groups that have a notification above the viewer's read marker."
        return cast(notification_pb2.GetUnreadNotificationCountResponse, await self.call(build(notification_pb2.GetUnreadNotificationCountRequest, ('viewer_id',), viewer_id=viewer_id), timeout=timeout))

    async def mark_notifications_read(self, *, viewer_id: int, notification_id: int, timeout: float | None = None) -> notification_pb2.MarkNotificationsReadResponse:
        "Moves the viewer's read marker up to a notification. It never moves down."
        return cast(notification_pb2.MarkNotificationsReadResponse, await self.call(build(notification_pb2.MarkNotificationsReadRequest, ('viewer_id', 'notification_id'), viewer_id=viewer_id, notification_id=notification_id), timeout=timeout))

    def watch_notifications(self, *, viewer_id: int, resume_token: str | None = None, window: int | None = None, timeout: float | None = None) -> AsyncGenerator[notification_pb2.WatchNotificationsResponse, None]:
        "Streams the viewer's newest groups, then every group with something new, and changes to the newest ones."
        return self.stream(build(notification_pb2.WatchNotificationsRequest, ('viewer_id',), viewer_id=viewer_id, resume_token=resume_token, window=window), timeout=timeout)

    async def set_pin(self, *, author_id: int, post_id: int, pinned: bool, timeout: float | None = None) -> post_controls_pb2.SetPinResponse:
        "Pins one of the author's own posts, or unpins it."
        return cast(post_controls_pb2.SetPinResponse, await self.call(build(post_controls_pb2.SetPinRequest, ('author_id', 'post_id', 'pinned'), author_id=author_id, post_id=post_id, pinned=pinned), timeout=timeout))

    async def create_post(self, *, author_id: int, text: str | None = None, visibility: resources_pb2.Visibility.ValueType | str | None = None, reply_to_id: int | None = None, quote_of_id: int | None = None, request_id: str | None = None, list_id: int | None = None, reply_policy: resources_pb2.ReplyPolicy.ValueType | str | None = None, quote_policy: resources_pb2.QuotePolicy.ValueType | str | None = None, mentions: Iterable[resources_pb2.Mention] | None = None, title: str | None = None, type: str | None = None, channel: str | None = None, language: str | None = None, location: resources_pb2.Location | None = None, attributes: Mapping[str, str] | None = None, media: Iterable[resources_pb2.Media] | None = None, poll: resources_pb2.Poll | None = None, card: resources_pb2.Card | None = None, expires_at: datetime | None = None, external_id: str | None = None, timeout: float | None = None) -> post_pb2.CreatePostResponse:
        'Publishes a post, reply or quote.'
        return cast(post_pb2.CreatePostResponse, await self.call(build(post_pb2.CreatePostRequest, ('author_id',), author_id=author_id, text=text, visibility=visibility, reply_to_id=reply_to_id, quote_of_id=quote_of_id, request_id=request_id, list_id=list_id, reply_policy=reply_policy, quote_policy=quote_policy, mentions=mentions, title=title, type=type, channel=channel, language=language, location=location, attributes=attributes, media=media, poll=poll, card=card, expires_at=expires_at, external_id=external_id), timeout=timeout))

    async def edit_post(self, *, author_id: int, post_id: int, text: str | None = None, visibility: resources_pb2.Visibility.ValueType | str | None = None, list_id: int | None = None, reply_policy: resources_pb2.ReplyPolicy.ValueType | str | None = None, quote_policy: resources_pb2.QuotePolicy.ValueType | str | None = None, mentions: Iterable[resources_pb2.Mention] | None = None, title: str | None = None, type: str | None = None, channel: str | None = None, language: str | None = None, location: resources_pb2.Location | None = None, attributes: Mapping[str, str] | None = None, media: Iterable[resources_pb2.Media] | None = None, card: resources_pb2.Card | None = None, clear: Iterable[str] | None = None, timeout: float | None = None) -> post_pb2.EditPostResponse:
        'Changes a post, up to 100 times, and keeps the old revision. What the request leaves out stays as it is.'
        return cast(post_pb2.EditPostResponse, await self.call(build(post_pb2.EditPostRequest, ('author_id', 'post_id'), author_id=author_id, post_id=post_id, text=text, visibility=visibility, list_id=list_id, reply_policy=reply_policy, quote_policy=quote_policy, mentions=mentions, title=title, type=type, channel=channel, language=language, location=location, attributes=attributes, media=media, card=card, clear=clear), timeout=timeout))

    async def delete_post(self, *, author_id: int, post_id: int, timeout: float | None = None) -> post_pb2.DeletePostResponse:
        'Deletes a post, and with it its reposts. Replies and quotes stay.'
        return cast(post_pb2.DeletePostResponse, await self.call(build(post_pb2.DeletePostRequest, ('author_id', 'post_id'), author_id=author_id, post_id=post_id), timeout=timeout))

    async def schedule_post_deletion(self, *, author_id: int, post_id: int, expires_at: datetime | None, timeout: float | None = None) -> post_pb2.SchedulePostDeletionResponse:
        'Sets, moves or cancels the time at which a post is deleted.'
        return cast(post_pb2.SchedulePostDeletionResponse, await self.call(build(post_pb2.SchedulePostDeletionRequest, ('author_id', 'post_id'), author_id=author_id, post_id=post_id, expires_at=expires_at), timeout=timeout))

    async def repost(self, *, user_id: int, post_id: int, timeout: float | None = None) -> post_pb2.RepostResponse:
        "Shares a PUBLIC post with the user's followers. A second repost keeps its place."
        return cast(post_pb2.RepostResponse, await self.call(build(post_pb2.RepostRequest, ('user_id', 'post_id'), user_id=user_id, post_id=post_id), timeout=timeout))

    async def unrepost(self, *, user_id: int, post_id: int, timeout: float | None = None) -> post_pb2.UnrepostResponse:
        'Undoes a repost.'
        return cast(post_pb2.UnrepostResponse, await self.call(build(post_pb2.UnrepostRequest, ('user_id', 'post_id'), user_id=user_id, post_id=post_id), timeout=timeout))

    async def create_profile(self, *, user_id: int | None = None, username: str | None = None, display_name: str | None = None, avatar_url: str | None = None, external_id: str | None = None, private: bool | None = None, bio: str | None = None, timeout: float | None = None) -> profile_pb2.CreateProfileResponse:
        'Makes an account. Repeating it with the same content, user_id or external_id included, returns the same account.'
        return cast(profile_pb2.CreateProfileResponse, await self.call(build(profile_pb2.CreateProfileRequest, (), user_id=user_id, username=username, display_name=display_name, avatar_url=avatar_url, external_id=external_id, private=private, bio=bio), timeout=timeout))

    async def update_profile(self, *, profile: resources_pb2.Profile, update_mask: Iterable[str], timeout: float | None = None) -> profile_pb2.UpdateProfileResponse:
        'Changes the named fields of a profile. Making an account public accepts its follow requests in the background.'
        return cast(profile_pb2.UpdateProfileResponse, await self.call(build(profile_pb2.UpdateProfileRequest, ('profile', 'update_mask'), profile=profile, update_mask=update_mask), timeout=timeout))

    async def batch_get_profiles(self, *, user_ids: Iterable[int] | None = None, usernames: Iterable[str] | None = None, external_ids: Iterable[str] | None = None, timeout: float | None = None) -> profile_pb2.BatchGetProfilesResponse:
        'Looks up to 100 accounts up.'
        return cast(profile_pb2.BatchGetProfilesResponse, await self.call(build(profile_pb2.BatchGetProfilesRequest, (), user_ids=user_ids, usernames=usernames, external_ids=external_ids), timeout=timeout))

    async def upsert_profiles(self, *, profiles: Iterable[profile_pb2.VersionedProfile], timeout: float | None = None) -> profile_pb2.UpsertProfilesResponse:
        'Mirrors up to 1,000 accounts of another user system. A row never overwrites one of the same or a later source_version.'
        return cast(profile_pb2.UpsertProfilesResponse, await self.call(build(profile_pb2.UpsertProfilesRequest, ('profiles',), profiles=profiles), timeout=timeout))

    async def set_tag_follow(self, *, user_id: int, tag: str, following: bool, timeout: float | None = None) -> relation_controls_pb2.SetTagFollowResponse:
        'Follows a hashtag, or stops following it.'
        return cast(relation_controls_pb2.SetTagFollowResponse, await self.call(build(relation_controls_pb2.SetTagFollowRequest, ('user_id', 'tag', 'following'), user_id=user_id, tag=tag, following=following), timeout=timeout))

    async def list_followed_tags(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_controls_pb2.ListFollowedTagsResponse:
        'Lists the hashtags that an account follows, newest first.'
        return cast(relation_controls_pb2.ListFollowedTagsResponse, await self.call(build(relation_controls_pb2.ListFollowedTagsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_followed_tags(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[str]:
        'The `tags` of every page of `list_followed_tags`, fetched as they are needed.'
        async for page in self.pages(build(relation_controls_pb2.ListFollowedTagsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.tags:
                yield element

    async def set_reposts_hidden(self, *, user_id: int, target_id: int, hidden: bool, timeout: float | None = None) -> relation_controls_pb2.SetRepostsHiddenResponse:
        "Hides one account's reposts from home and list feeds, or shows them again."
        return cast(relation_controls_pb2.SetRepostsHiddenResponse, await self.call(build(relation_controls_pb2.SetRepostsHiddenRequest, ('user_id', 'target_id', 'hidden'), user_id=user_id, target_id=target_id, hidden=hidden), timeout=timeout))

    async def list_reposts_hidden(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_controls_pb2.ListRepostsHiddenResponse:
        'Lists the accounts whose reposts are hidden, newest first.'
        return cast(relation_controls_pb2.ListRepostsHiddenResponse, await self.call(build(relation_controls_pb2.ListRepostsHiddenRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_reposts_hidden(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[int]:
        'The `user_ids` of every page of `list_reposts_hidden`, fetched as they are needed.'
        async for page in self.pages(build(relation_controls_pb2.ListRepostsHiddenRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    async def set_keyword_filter(self, *, user_id: int, keyword: str, expires_at: datetime | None = None, timeout: float | None = None) -> relation_controls_pb2.SetKeywordFilterResponse:
        'Mutes the posts that have a keyword, or changes when that ends.'
        return cast(relation_controls_pb2.SetKeywordFilterResponse, await self.call(build(relation_controls_pb2.SetKeywordFilterRequest, ('user_id', 'keyword'), user_id=user_id, keyword=keyword, expires_at=expires_at), timeout=timeout))

    async def delete_keyword_filter(self, *, user_id: int, keyword: str, timeout: float | None = None) -> relation_controls_pb2.DeleteKeywordFilterResponse:
        'Ends a keyword filter.'
        return cast(relation_controls_pb2.DeleteKeywordFilterResponse, await self.call(build(relation_controls_pb2.DeleteKeywordFilterRequest, ('user_id', 'keyword'), user_id=user_id, keyword=keyword), timeout=timeout))

    async def list_keyword_filters(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_controls_pb2.ListKeywordFiltersResponse:
        "Lists an account's keyword filters that have not ended, newest first."
        return cast(relation_controls_pb2.ListKeywordFiltersResponse, await self.call(build(relation_controls_pb2.ListKeywordFiltersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_keyword_filters(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[relation_controls_pb2.KeywordFilter]:
        'The `filters` of every page of `list_keyword_filters`, fetched as they are needed.'
        async for page in self.pages(build(relation_controls_pb2.ListKeywordFiltersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.filters:
                yield element

    async def follow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.FollowResponse:
        'Follows an account, or asks to if it is private.'
        return cast(relation_pb2.FollowResponse, await self.call(build(relation_pb2.FollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def unfollow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.UnfollowResponse:
        'Ends a follow, or withdraws the request.'
        return cast(relation_pb2.UnfollowResponse, await self.call(build(relation_pb2.UnfollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def block(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.BlockResponse:
        'Blocks an account, which ends follows and follow requests in both directions.'
        return cast(relation_pb2.BlockResponse, await self.call(build(relation_pb2.BlockRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def unblock(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.UnblockResponse:
        'Ends a block. Follows do not come back.'
        return cast(relation_pb2.UnblockResponse, await self.call(build(relation_pb2.UnblockRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def mute(self, *, user_id: int, target_id: int, expires_at: datetime | None = None, timeout: float | None = None) -> relation_pb2.MuteResponse:
        "Keeps an account out of the user's home feed. Muting again replaces the end time."
        return cast(relation_pb2.MuteResponse, await self.call(build(relation_pb2.MuteRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id, expires_at=expires_at), timeout=timeout))

    async def unmute(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.UnmuteResponse:
        'Ends a mute.'
        return cast(relation_pb2.UnmuteResponse, await self.call(build(relation_pb2.UnmuteRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def accept_follow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.AcceptFollowResponse:
        "Turns the target's follow request into a follow."
        return cast(relation_pb2.AcceptFollowResponse, await self.call(build(relation_pb2.AcceptFollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def reject_follow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.RejectFollowResponse:
        "Drops the target's follow request."
        return cast(relation_pb2.RejectFollowResponse, await self.call(build(relation_pb2.RejectFollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def remove_follower(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.RemoveFollowerResponse:
        "Ends the target's follow of the user."
        return cast(relation_pb2.RemoveFollowerResponse, await self.call(build(relation_pb2.RemoveFollowerRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    async def batch_get_relationships(self, *, user_id: int, target_ids: Iterable[int], timeout: float | None = None) -> relation_pb2.BatchGetRelationshipsResponse:
        'Tells how one account stands to up to 100 others.'
        return cast(relation_pb2.BatchGetRelationshipsResponse, await self.call(build(relation_pb2.BatchGetRelationshipsRequest, ('user_id', 'target_ids'), user_id=user_id, target_ids=target_ids), timeout=timeout))

    async def list_followers(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListFollowersResponse:
        "Lists an account's followers, for no particular viewer. FeedService has the viewer-aware form."
        return cast(relation_pb2.ListFollowersResponse, await self.call(build(relation_pb2.ListFollowersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_followers(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[int]:
        'The `user_ids` of every page of `list_followers`, fetched as they are needed.'
        async for page in self.pages(build(relation_pb2.ListFollowersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    async def list_following(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListFollowingResponse:
        'Lists whom an account follows, for no particular viewer. FeedService has the viewer-aware form.'
        return cast(relation_pb2.ListFollowingResponse, await self.call(build(relation_pb2.ListFollowingRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_following(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[int]:
        'The `user_ids` of every page of `list_following`, fetched as they are needed.'
        async for page in self.pages(build(relation_pb2.ListFollowingRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    async def list_follow_requests(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListFollowRequestsResponse:
        "Lists who waits for an account's approval."
        return cast(relation_pb2.ListFollowRequestsResponse, await self.call(build(relation_pb2.ListFollowRequestsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_follow_requests(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[int]:
        'The `user_ids` of every page of `list_follow_requests`, fetched as they are needed.'
        async for page in self.pages(build(relation_pb2.ListFollowRequestsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    async def list_blocked(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListBlockedResponse:
        'Lists whom an account has blocked.'
        return cast(relation_pb2.ListBlockedResponse, await self.call(build(relation_pb2.ListBlockedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_blocked(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[int]:
        'The `user_ids` of every page of `list_blocked`, fetched as they are needed.'
        async for page in self.pages(build(relation_pb2.ListBlockedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    async def list_muted(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListMutedResponse:
        'Lists whom an account mutes now.'
        return cast(relation_pb2.ListMutedResponse, await self.call(build(relation_pb2.ListMutedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_muted(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[int]:
        'The `user_ids` of every page of `list_muted`, fetched as they are needed.'
        async for page in self.pages(build(relation_pb2.ListMutedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    async def create_list(self, *, user_id: int, name: str, timeout: float | None = None) -> relation_pb2.CreateListResponse:
        "Makes a list, or returns the account's list of that name. An account has up to 100."
        return cast(relation_pb2.CreateListResponse, await self.call(build(relation_pb2.CreateListRequest, ('user_id', 'name'), user_id=user_id, name=name), timeout=timeout))

    async def delete_list(self, *, user_id: int, list_id: int, timeout: float | None = None) -> relation_pb2.DeleteListResponse:
        'Deletes a list. Its members lose sight of the posts that name it.'
        return cast(relation_pb2.DeleteListResponse, await self.call(build(relation_pb2.DeleteListRequest, ('user_id', 'list_id'), user_id=user_id, list_id=list_id), timeout=timeout))

    async def set_list_member(self, *, user_id: int, list_id: int, target_id: int, member: bool, timeout: float | None = None) -> relation_pb2.SetListMemberResponse:
        'Puts an account on a list, or takes it off. A list holds up to 5,000.'
        return cast(relation_pb2.SetListMemberResponse, await self.call(build(relation_pb2.SetListMemberRequest, ('user_id', 'list_id', 'target_id', 'member'), user_id=user_id, list_id=list_id, target_id=target_id, member=member), timeout=timeout))

    async def list_lists(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListListsResponse:
        "Lists an account's lists."
        return cast(relation_pb2.ListListsResponse, await self.call(build(relation_pb2.ListListsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_lists(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[relation_pb2.AccountList]:
        'The `lists` of every page of `list_lists`, fetched as they are needed.'
        async for page in self.pages(build(relation_pb2.ListListsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.lists:
                yield element

    async def list_list_members(self, *, user_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListListMembersResponse:
        'Lists the accounts on a list.'
        return cast(relation_pb2.ListListMembersResponse, await self.call(build(relation_pb2.ListListMembersRequest, ('user_id', 'list_id'), user_id=user_id, list_id=list_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_list_members(self, *, user_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[int]:
        'The `user_ids` of every page of `list_list_members`, fetched as they are needed.'
        async for page in self.pages(build(relation_pb2.ListListMembersRequest, ('user_id', 'list_id'), user_id=user_id, list_id=list_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    async def reconcile(self, *, cursor: int | None = None, timeout: float | None = None) -> counter_pb2.ReconcileResponse:
        'Recounts a slice of posts from the record, safely beside traffic. Call it until the cursor comes back 0.'
        return cast(counter_pb2.ReconcileResponse, await self.call(build(counter_pb2.ReconcileRequest, (), cursor=cursor), timeout=timeout))

    async def import_counter_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> counter_transfer_pb2.ImportCounterRowsResponse:
        'Stores rows of likes, bookmarks, votes and views.'
        return cast(counter_transfer_pb2.ImportCounterRowsResponse, await self.call(build(counter_transfer_pb2.ImportCounterRowsRequest, ('batch',), batch=batch), timeout=timeout))

    async def export_counter_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> counter_transfer_pb2.ExportCounterRowsResponse:
        'Walks the rows of likes, bookmarks, votes and views.'
        return cast(counter_transfer_pb2.ExportCounterRowsResponse, await self.call(build(counter_transfer_pb2.ExportCounterRowsRequest, ('scan',), scan=scan), timeout=timeout))

    async def reindex_discovery(self, *, cursor: int | None = None, timeout: float | None = None) -> discovery_pb2.ReindexDiscoveryResponse:
        'Brings tags and engagement in line with the record, for one slice of the posts.'
        return cast(discovery_pb2.ReindexDiscoveryResponse, await self.call(build(discovery_pb2.ReindexDiscoveryRequest, (), cursor=cursor), timeout=timeout))

    async def set_strategy(self, *, strategy: str, timeout: float | None = None) -> fanout_pb2.SetStrategyResponse:
        "Switches every replica's delivery strategy within seconds. No feed changes."
        return cast(fanout_pb2.SetStrategyResponse, await self.call(build(fanout_pb2.SetStrategyRequest, ('strategy',), strategy=strategy), timeout=timeout))

    async def get_strategy(self, *, timeout: float | None = None) -> fanout_pb2.GetStrategyResponse:
        'Tells the delivery strategy.'
        return cast(fanout_pb2.GetStrategyResponse, await self.call(build(fanout_pb2.GetStrategyRequest, ()), timeout=timeout))

    async def import_fanout_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> fanout_transfer_pb2.ImportFanoutRowsResponse:
        'Stores rows of read markers.'
        return cast(fanout_transfer_pb2.ImportFanoutRowsResponse, await self.call(build(fanout_transfer_pb2.ImportFanoutRowsRequest, ('batch',), batch=batch), timeout=timeout))

    async def export_fanout_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> fanout_transfer_pb2.ExportFanoutRowsResponse:
        'Walks the rows of read markers.'
        return cast(fanout_transfer_pb2.ExportFanoutRowsResponse, await self.call(build(fanout_transfer_pb2.ExportFanoutRowsRequest, ('scan',), scan=scan), timeout=timeout))

    async def explain_feed(self, *, viewer_id: int, post_id: int, timeout: float | None = None) -> feed_pb2.ExplainFeedResponse:
        "Says whether a post is in a viewer's home feed, by which route, or which rule keeps it out."
        return cast(feed_pb2.ExplainFeedResponse, await self.call(build(feed_pb2.ExplainFeedRequest, ('viewer_id', 'post_id'), viewer_id=viewer_id, post_id=post_id), timeout=timeout))

    async def take_down_post(self, *, post_id: int, actor: str, reason: str, timeout: float | None = None) -> post_pb2.TakeDownPostResponse:
        'Hides a post from all but its author at once. Edits do not undo this.'
        return cast(post_pb2.TakeDownPostResponse, await self.call(build(post_pb2.TakeDownPostRequest, ('post_id', 'actor', 'reason'), post_id=post_id, actor=actor, reason=reason), timeout=timeout))

    async def restore_post(self, *, post_id: int, actor: str, reason: str, timeout: float | None = None) -> post_pb2.RestorePostResponse:
        'Undoes a take-down.'
        return cast(post_pb2.RestorePostResponse, await self.call(build(post_pb2.RestorePostRequest, ('post_id', 'actor', 'reason'), post_id=post_id, actor=actor, reason=reason), timeout=timeout))

    async def list_post_moderation(self, *, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> post_pb2.ListPostModerationResponse:
        'Lists the decisions about a post.'
        return cast(post_pb2.ListPostModerationResponse, await self.call(build(post_pb2.ListPostModerationRequest, ('post_id',), post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_post_moderation(self, *, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[resources_pb2.ModerationRecord]:
        'The `records` of every page of `list_post_moderation`, fetched as they are needed.'
        async for page in self.pages(build(post_pb2.ListPostModerationRequest, ('post_id',), post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.records:
                yield element

    async def import_posts(self, *, posts: Iterable[post_pb2.ImportedPost], create_profiles: bool | None = None, timeout: float | None = None) -> post_pb2.ImportPostsResponse:
        'Stores up to 2,000 posts at their original times. A post is known again by its author and external_id or, without one, by its author, time and text.'
        return cast(post_pb2.ImportPostsResponse, await self.call(build(post_pb2.ImportPostsRequest, ('posts',), posts=posts, create_profiles=create_profiles), timeout=timeout))

    async def import_post_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> post_transfer_pb2.ImportPostRowsResponse:
        'Stores rows of posts, revisions, reposts and pins.'
        return cast(post_transfer_pb2.ImportPostRowsResponse, await self.call(build(post_transfer_pb2.ImportPostRowsRequest, ('batch',), batch=batch), timeout=timeout))

    async def export_post_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> post_transfer_pb2.ExportPostRowsResponse:
        'Walks the rows of posts, revisions, reposts and pins.'
        return cast(post_transfer_pb2.ExportPostRowsResponse, await self.call(build(post_transfer_pb2.ExportPostRowsRequest, ('scan',), scan=scan), timeout=timeout))

    async def suspend_account(self, *, user_id: int, actor: str, reason: str, timeout: float | None = None) -> profile_pb2.SuspendAccountResponse:
        "Hides an account's posts from everyone else at once, and stops it from posting, following and liking."
        return cast(profile_pb2.SuspendAccountResponse, await self.call(build(profile_pb2.SuspendAccountRequest, ('user_id', 'actor', 'reason'), user_id=user_id, actor=actor, reason=reason), timeout=timeout))

    async def reinstate_account(self, *, user_id: int, actor: str, reason: str, timeout: float | None = None) -> profile_pb2.ReinstateAccountResponse:
        "Ends a suspension, and lifts the bans of the account's former external ids. The account may be deleted."
        return cast(profile_pb2.ReinstateAccountResponse, await self.call(build(profile_pb2.ReinstateAccountRequest, ('user_id', 'actor', 'reason'), user_id=user_id, actor=actor, reason=reason), timeout=timeout))

    async def list_account_moderation(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> profile_pb2.ListAccountModerationResponse:
        'Lists the decisions about an account, which may be deleted.'
        return cast(profile_pb2.ListAccountModerationResponse, await self.call(build(profile_pb2.ListAccountModerationRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_account_moderation(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[resources_pb2.ModerationRecord]:
        'The `records` of every page of `list_account_moderation`, fetched as they are needed.'
        async for page in self.pages(build(profile_pb2.ListAccountModerationRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.records:
                yield element

    async def import_profiles(self, *, profiles: Iterable[resources_pb2.Profile], timeout: float | None = None) -> profile_pb2.ImportProfilesResponse:
        'Makes up to 20,000 accounts. Accounts that exist are left as they are.'
        return cast(profile_pb2.ImportProfilesResponse, await self.call(build(profile_pb2.ImportProfilesRequest, ('profiles',), profiles=profiles), timeout=timeout))

    async def import_profile_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> profile_transfer_pb2.ImportProfileRowsResponse:
        'Stores rows of accounts.'
        return cast(profile_transfer_pb2.ImportProfileRowsResponse, await self.call(build(profile_transfer_pb2.ImportProfileRowsRequest, ('batch',), batch=batch), timeout=timeout))

    async def export_profile_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> profile_transfer_pb2.ExportProfileRowsResponse:
        'Walks the rows of accounts.'
        return cast(profile_transfer_pb2.ExportProfileRowsResponse, await self.call(build(profile_transfer_pb2.ExportProfileRowsRequest, ('scan',), scan=scan), timeout=timeout))

    async def find_accounts(self, *, user_ids: Iterable[int] | None = None, external_ids: Iterable[str] | None = None, create: bool | None = None, dry_run: bool | None = None, restrict_placeholders: bool | None = None, timeout: float | None = None) -> profile_transfer_pb2.FindAccountsResponse:
        'Tells which accounts exist, and can make those that do not.'
        return cast(profile_transfer_pb2.FindAccountsResponse, await self.call(build(profile_transfer_pb2.FindAccountsRequest, (), user_ids=user_ids, external_ids=external_ids, create=create, dry_run=dry_run, restrict_placeholders=restrict_placeholders), timeout=timeout))

    async def set_promotion(self, *, promotion: discovery_pb2.Promotion, timeout: float | None = None) -> discovery_pb2.SetPromotionResponse:
        'Promotes a public post, or changes its promotion. At most 100 may be running or to come.'
        return cast(discovery_pb2.SetPromotionResponse, await self.call(build(discovery_pb2.SetPromotionRequest, ('promotion',), promotion=promotion), timeout=timeout))

    async def delete_promotion(self, *, post_id: int, timeout: float | None = None) -> discovery_pb2.DeletePromotionResponse:
        'Ends a promotion, within a second.'
        return cast(discovery_pb2.DeletePromotionResponse, await self.call(build(discovery_pb2.DeletePromotionRequest, ('post_id',), post_id=post_id), timeout=timeout))

    async def list_promotions(self, *, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> discovery_pb2.ListPromotionsResponse:
        'Lists promotions, ended ones too.'
        return cast(discovery_pb2.ListPromotionsResponse, await self.call(build(discovery_pb2.ListPromotionsRequest, (), page_size=page_size, page_token=page_token), timeout=timeout))

    async def iter_promotions(self, *, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> AsyncIterator[discovery_pb2.Promotion]:
        'The `promotions` of every page of `list_promotions`, fetched as they are needed.'
        async for page in self.pages(build(discovery_pb2.ListPromotionsRequest, (), page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.promotions:
                yield element

    async def import_follows(self, *, follower_ids: Iterable[int], followee_ids: Iterable[int], create_profiles: bool | None = None, created_us: int | None = None, timeout: float | None = None) -> relation_pb2.ImportFollowsResponse:
        "Stores up to 10,000 accepted follows, private accounts' too, and notifies nobody. Calls that share accounts take turns."
        return cast(relation_pb2.ImportFollowsResponse, await self.call(build(relation_pb2.ImportFollowsRequest, ('follower_ids', 'followee_ids'), follower_ids=follower_ids, followee_ids=followee_ids, create_profiles=create_profiles, created_us=created_us), timeout=timeout))

    async def import_relation_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> relation_transfer_pb2.ImportRelationRowsResponse:
        'Stores rows of follows, blocks, mutes, lists and controls.'
        return cast(relation_transfer_pb2.ImportRelationRowsResponse, await self.call(build(relation_transfer_pb2.ImportRelationRowsRequest, ('batch',), batch=batch), timeout=timeout))

    async def export_relation_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> relation_transfer_pb2.ExportRelationRowsResponse:
        'Walks the rows of follows, blocks, mutes, lists and controls.'
        return cast(relation_transfer_pb2.ExportRelationRowsResponse, await self.call(build(relation_transfer_pb2.ExportRelationRowsRequest, ('scan',), scan=scan), timeout=timeout))

    async def reindex_search(self, *, timeout: float | None = None) -> search_pb2.ReindexSearchResponse:
        "Brings the answering replica's index in line with the record, while it goes on serving."
        return cast(search_pb2.ReindexSearchResponse, await self.call(build(search_pb2.ReindexSearchRequest, ()), timeout=timeout))


class Client(BlockingCaller):
    """Blocks, and may be shared by threads."""

    def delete_account(self, *, user_id: int, timeout: float | None = None) -> profile_deletion_pb2.DeleteAccountResponse:
        "Hides an account at once and frees its username and external id, then erases it from every service. It cannot be undone, and the account's id is never used again. Moderation decisions are kept, and a suspended account's external id stays banned until ReinstateAccount."
        return cast(profile_deletion_pb2.DeleteAccountResponse, self.call(build(profile_deletion_pb2.DeleteAccountRequest, ('user_id',), user_id=user_id), timeout=timeout))

    def set_like(self, *, user_id: int, post_id: int, liked: bool, timeout: float | None = None) -> counter_pb2.SetLikeResponse:
        'Sets whether an account likes a post. Liking needs sight of the post; undoing does not.'
        return cast(counter_pb2.SetLikeResponse, self.call(build(counter_pb2.SetLikeRequest, ('user_id', 'post_id', 'liked'), user_id=user_id, post_id=post_id, liked=liked), timeout=timeout))

    def set_bookmark(self, *, user_id: int, post_id: int, bookmarked: bool, timeout: float | None = None) -> counter_pb2.SetBookmarkResponse:
        'Sets whether an account has bookmarked a post. Bookmarking needs sight of the post; undoing does not.'
        return cast(counter_pb2.SetBookmarkResponse, self.call(build(counter_pb2.SetBookmarkRequest, ('user_id', 'post_id', 'bookmarked'), user_id=user_id, post_id=post_id, bookmarked=bookmarked), timeout=timeout))

    def set_vote(self, *, user_id: int, post_id: int, options: Iterable[int], timeout: float | None = None) -> counter_pb2.SetVoteResponse:
        "Sets an account's vote in an open poll that it may see."
        return cast(counter_pb2.SetVoteResponse, self.call(build(counter_pb2.SetVoteRequest, ('user_id', 'post_id', 'options'), user_id=user_id, post_id=post_id, options=options), timeout=timeout))

    def record_views(self, *, views: Iterable[counter_pb2.View], request_id: str | None = None, timeout: float | None = None) -> counter_pb2.RecordViewsResponse:
        'Adds one view for each of up to 1,000 pairs. Pairs whose viewer may not see the post are dropped without a word.'
        return cast(counter_pb2.RecordViewsResponse, self.call(build(counter_pb2.RecordViewsRequest, ('views',), views=views, request_id=request_id), timeout=timeout))

    def get_list_feed(self, *, viewer_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_controls_pb2.GetListFeedResponse:
        "Pages through the entries of the members of one of the viewer's lists, newest first."
        return cast(feed_controls_pb2.GetListFeedResponse, self.call(build(feed_controls_pb2.GetListFeedRequest, ('viewer_id', 'list_id'), viewer_id=viewer_id, list_id=list_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_list_feed(self, *, viewer_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_list_feed`, fetched as they are needed.'
        for page in self.pages(build(feed_controls_pb2.GetListFeedRequest, ('viewer_id', 'list_id'), viewer_id=viewer_id, list_id=list_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def get_mentions_feed(self, *, viewer_id: int, direct_only: bool | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_controls_pb2.GetMentionsFeedResponse:
        "Pages through the posts that mention or answer the viewer, and the viewer's own direct posts, newest first."
        return cast(feed_controls_pb2.GetMentionsFeedResponse, self.call(build(feed_controls_pb2.GetMentionsFeedRequest, ('viewer_id',), viewer_id=viewer_id, direct_only=direct_only, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_mentions_feed(self, *, viewer_id: int, direct_only: bool | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_mentions_feed`, fetched as they are needed.'
        for page in self.pages(build(feed_controls_pb2.GetMentionsFeedRequest, ('viewer_id',), viewer_id=viewer_id, direct_only=direct_only, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def list_pinned_posts(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_controls_pb2.ListPinnedPostsResponse:
        "Lists an account's pinned posts, the last pinned first."
        return cast(feed_controls_pb2.ListPinnedPostsResponse, self.call(build(feed_controls_pb2.ListPinnedPostsRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_pinned_posts(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_pinned_posts`, fetched as they are needed.'
        for page in self.pages(build(feed_controls_pb2.ListPinnedPostsRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def watch_home_feed(self, *, viewer_id: int, resume_token: str | None = None, window: int | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Generator[feed_live_pb2.WatchHomeFeedResponse, None, None]:
        'Streams what is new in the home feed, and edits and removals among its newest entries. The first message comes at once. It skips nothing and may repeat: keep items by entry_id.'
        return self.stream(build(feed_live_pb2.WatchHomeFeedRequest, ('viewer_id',), viewer_id=viewer_id, resume_token=resume_token, window=window, read_mask=read_mask), timeout=timeout)

    def get_home_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetHomeFeedResponse:
        'Pages through the entries of the viewer and of the accounts that the viewer follows, newest first.'
        return cast(feed_pb2.GetHomeFeedResponse, self.call(build(feed_pb2.GetHomeFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_home_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_home_feed`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.GetHomeFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def refresh_home_feed(self, *, viewer_id: int, refresh_token: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.RefreshHomeFeedResponse:
        'Pages through what is new in the home feed, newest first. It skips nothing and may repeat: drop repeats by entry_id.'
        return cast(feed_pb2.RefreshHomeFeedResponse, self.call(build(feed_pb2.RefreshHomeFeedRequest, ('viewer_id', 'refresh_token'), viewer_id=viewer_id, refresh_token=refresh_token, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_refresh_home_feed(self, *, viewer_id: int, refresh_token: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `refresh_home_feed`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.RefreshHomeFeedRequest, ('viewer_id', 'refresh_token'), viewer_id=viewer_id, refresh_token=refresh_token, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def get_unread_count(self, *, viewer_id: int, timeout: float | None = None) -> feed_pb2.GetUnreadCountResponse:
        'Counts the entries of others in the home feed above the read marker.'
        return cast(feed_pb2.GetUnreadCountResponse, self.call(build(feed_pb2.GetUnreadCountRequest, ('viewer_id',), viewer_id=viewer_id), timeout=timeout))

    def mark_read(self, *, viewer_id: int, entry_id: int | None = None, timeout: float | None = None) -> feed_pb2.MarkReadResponse:
        'Moves the read marker forward, never back.'
        return cast(feed_pb2.MarkReadResponse, self.call(build(feed_pb2.MarkReadRequest, ('viewer_id',), viewer_id=viewer_id, entry_id=entry_id), timeout=timeout))

    def open_session(self, *, viewer_id: int, timeout: float | None = None) -> feed_pb2.OpenSessionResponse:
        'Says that the viewer is about to read: marks the viewer active and catches the inbox up in the background.'
        return cast(feed_pb2.OpenSessionResponse, self.call(build(feed_pb2.OpenSessionRequest, ('viewer_id',), viewer_id=viewer_id), timeout=timeout))

    def get_user_feed(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, exclude_replies: bool | None = None, only_media: bool | None = None, timeout: float | None = None) -> feed_pb2.GetUserFeedResponse:
        "Pages through one account's entries, replies included, newest first."
        return cast(feed_pb2.GetUserFeedResponse, self.call(build(feed_pb2.GetUserFeedRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask, exclude_replies=exclude_replies, only_media=only_media), timeout=timeout))

    def iter_user_feed(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, exclude_replies: bool | None = None, only_media: bool | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_user_feed`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.GetUserFeedRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token, read_mask=read_mask, exclude_replies=exclude_replies, only_media=only_media), timeout=timeout):
            for element in page.items:
                yield element

    def get_post(self, *, viewer_id: int | None = None, post_id: int, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetPostResponse:
        'Reads one post.'
        return cast(feed_pb2.GetPostResponse, self.call(build(feed_pb2.GetPostRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, read_mask=read_mask), timeout=timeout))

    def batch_get_posts(self, *, viewer_id: int | None = None, post_ids: Iterable[int], read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.BatchGetPostsResponse:
        "Hydrates the caller's own list of posts."
        return cast(feed_pb2.BatchGetPostsResponse, self.call(build(feed_pb2.BatchGetPostsRequest, ('post_ids',), viewer_id=viewer_id, post_ids=post_ids, read_mask=read_mask), timeout=timeout))

    def get_thread(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetThreadResponse:
        'Reads a post with its ancestors, and pages through its direct replies, oldest first.'
        return cast(feed_pb2.GetThreadResponse, self.call(build(feed_pb2.GetThreadRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_thread(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `replies` of every page of `get_thread`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.GetThreadRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.replies:
                yield element

    def list_post_revisions(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListPostRevisionsResponse:
        "Lists a post's earlier states, of those that the viewer could see."
        return cast(feed_pb2.ListPostRevisionsResponse, self.call(build(feed_pb2.ListPostRevisionsRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_post_revisions(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[resources_pb2.Post]:
        'The `revisions` of every page of `list_post_revisions`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListPostRevisionsRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.revisions:
                yield element

    def list_liked_posts(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.ListLikedPostsResponse:
        'Pages through the posts that the viewer likes, by the time of the like.'
        return cast(feed_pb2.ListLikedPostsResponse, self.call(build(feed_pb2.ListLikedPostsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_liked_posts(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_liked_posts`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListLikedPostsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def list_bookmarks(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.ListBookmarksResponse:
        "Pages through the viewer's bookmarks, by the time of the bookmark."
        return cast(feed_pb2.ListBookmarksResponse, self.call(build(feed_pb2.ListBookmarksRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_bookmarks(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_bookmarks`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListBookmarksRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def get_profile_view(self, *, viewer_id: int | None = None, user_id: int, timeout: float | None = None) -> feed_pb2.GetProfileViewResponse:
        'Reads a profile with its counts and its relationship to the viewer.'
        return cast(feed_pb2.GetProfileViewResponse, self.call(build(feed_pb2.GetProfileViewRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id), timeout=timeout))

    def list_follower_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListFollowerProfilesResponse:
        "Lists an account's followers. A private account's show only to it and its followers."
        return cast(feed_pb2.ListFollowerProfilesResponse, self.call(build(feed_pb2.ListFollowerProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_follower_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_follower_profiles`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListFollowerProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    def list_following_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListFollowingProfilesResponse:
        "Lists whom an account follows. A private account's show only to it and its followers."
        return cast(feed_pb2.ListFollowingProfilesResponse, self.call(build(feed_pb2.ListFollowingProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_following_profiles(self, *, viewer_id: int | None = None, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_following_profiles`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListFollowingProfilesRequest, ('user_id',), viewer_id=viewer_id, user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    def list_likers(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListLikersResponse:
        'Lists who likes a post. Private accounts show only to their followers, and so do the likers of their posts.'
        return cast(feed_pb2.ListLikersResponse, self.call(build(feed_pb2.ListLikersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_likers(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_likers`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListLikersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    def list_reposters(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListRepostersResponse:
        'Lists who has reposted a post. Private accounts show only to their followers.'
        return cast(feed_pb2.ListRepostersResponse, self.call(build(feed_pb2.ListRepostersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_reposters(self, *, viewer_id: int | None = None, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `list_reposters`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListRepostersRequest, ('post_id',), viewer_id=viewer_id, post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    def get_for_you_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetForYouFeedResponse:
        'Pages through the home timeline, ranked, and blended with trending, interesting and promoted posts.'
        return cast(feed_pb2.GetForYouFeedResponse, self.call(build(feed_pb2.GetForYouFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_for_you_feed(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_for_you_feed`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.GetForYouFeedRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def search_posts(self, *, viewer_id: int | None = None, query: str | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, order: search_pb2.SearchOrder.ValueType | str | None = None, filter: search_pb2.SearchFilter | None = None, count_total: bool | None = None, timeout: float | None = None) -> feed_pb2.SearchPostsResponse:
        'Finds public posts.'
        return cast(feed_pb2.SearchPostsResponse, self.call(build(feed_pb2.SearchPostsRequest, (), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token, read_mask=read_mask, order=order, filter=filter, count_total=count_total), timeout=timeout))

    def iter_search_posts(self, *, viewer_id: int | None = None, query: str | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, order: search_pb2.SearchOrder.ValueType | str | None = None, filter: search_pb2.SearchFilter | None = None, count_total: bool | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `search_posts`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.SearchPostsRequest, (), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token, read_mask=read_mask, order=order, filter=filter, count_total=count_total), timeout=timeout):
            for element in page.items:
                yield element

    def search_people(self, *, viewer_id: int | None = None, query: str, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.SearchPeopleResponse:
        'Finds accounts by username and display name.'
        return cast(feed_pb2.SearchPeopleResponse, self.call(build(feed_pb2.SearchPeopleRequest, ('query',), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_search_people(self, *, viewer_id: int | None = None, query: str, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[feed_pb2.ProfileItem]:
        'The `people` of every page of `search_people`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.SearchPeopleRequest, ('query',), viewer_id=viewer_id, query=query, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.people:
                yield element

    def get_tag_feed(self, *, viewer_id: int | None = None, tag: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.GetTagFeedResponse:
        'Pages through the public posts with a hashtag, newest first.'
        return cast(feed_pb2.GetTagFeedResponse, self.call(build(feed_pb2.GetTagFeedRequest, ('tag',), viewer_id=viewer_id, tag=tag, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_tag_feed(self, *, viewer_id: int | None = None, tag: str, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `get_tag_feed`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.GetTagFeedRequest, ('tag',), viewer_id=viewer_id, tag=tag, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def list_trending_posts(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> feed_pb2.ListTrendingPostsResponse:
        'Pages through up to 200 public posts that many accounts have engaged with lately.'
        return cast(feed_pb2.ListTrendingPostsResponse, self.call(build(feed_pb2.ListTrendingPostsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout))

    def iter_trending_posts(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, read_mask: Iterable[str] | None = None, timeout: float | None = None) -> Iterator[feed_pb2.FeedItem]:
        'The `items` of every page of `list_trending_posts`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListTrendingPostsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token, read_mask=read_mask), timeout=timeout):
            for element in page.items:
                yield element

    def list_trending_tags(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListTrendingTagsResponse:
        'Pages through up to 50 hashtags that many accounts have used or engaged with lately.'
        return cast(feed_pb2.ListTrendingTagsResponse, self.call(build(feed_pb2.ListTrendingTagsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_trending_tags(self, *, viewer_id: int | None = None, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[feed_pb2.TrendingTag]:
        'The `tags` of every page of `list_trending_tags`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListTrendingTagsRequest, (), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.tags:
                yield element

    def list_suggestions(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> feed_pb2.ListSuggestionsResponse:
        'Pages through up to 200 people whom the viewer may know.'
        return cast(feed_pb2.ListSuggestionsResponse, self.call(build(feed_pb2.ListSuggestionsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_suggestions(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[feed_pb2.Suggestion]:
        'The `suggestions` of every page of `list_suggestions`, fetched as they are needed.'
        for page in self.pages(build(feed_pb2.ListSuggestionsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.suggestions:
                yield element

    def list_notifications(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> notification_pb2.ListNotificationsResponse:
        "Lists the viewer's notifications, grouped by kind and subject, newest first."
        return cast(notification_pb2.ListNotificationsResponse, self.call(build(notification_pb2.ListNotificationsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_notifications(self, *, viewer_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[notification_pb2.NotificationGroup]:
        'The `groups` of every page of `list_notifications`, fetched as they are needed.'
        for page in self.pages(build(notification_pb2.ListNotificationsRequest, ('viewer_id',), viewer_id=viewer_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.groups:
                yield element

    def get_unread_notification_count(self, *, viewer_id: int, timeout: float | None = None) -> notification_pb2.GetUnreadNotificationCountResponse:
        "Counts the groups that have a notification above the viewer's read marker."
        return cast(notification_pb2.GetUnreadNotificationCountResponse, self.call(build(notification_pb2.GetUnreadNotificationCountRequest, ('viewer_id',), viewer_id=viewer_id), timeout=timeout))

    def mark_notifications_read(self, *, viewer_id: int, notification_id: int, timeout: float | None = None) -> notification_pb2.MarkNotificationsReadResponse:
        "Moves the viewer's read marker up to a notification. It never moves down."
        return cast(notification_pb2.MarkNotificationsReadResponse, self.call(build(notification_pb2.MarkNotificationsReadRequest, ('viewer_id', 'notification_id'), viewer_id=viewer_id, notification_id=notification_id), timeout=timeout))

    def watch_notifications(self, *, viewer_id: int, resume_token: str | None = None, window: int | None = None, timeout: float | None = None) -> Generator[notification_pb2.WatchNotificationsResponse, None, None]:
        "Streams the viewer's newest groups, then every group with something new, and changes to the newest ones."
        return self.stream(build(notification_pb2.WatchNotificationsRequest, ('viewer_id',), viewer_id=viewer_id, resume_token=resume_token, window=window), timeout=timeout)

    def set_pin(self, *, author_id: int, post_id: int, pinned: bool, timeout: float | None = None) -> post_controls_pb2.SetPinResponse:
        "Pins one of the author's own posts, or unpins it."
        return cast(post_controls_pb2.SetPinResponse, self.call(build(post_controls_pb2.SetPinRequest, ('author_id', 'post_id', 'pinned'), author_id=author_id, post_id=post_id, pinned=pinned), timeout=timeout))

    def create_post(self, *, author_id: int, text: str | None = None, visibility: resources_pb2.Visibility.ValueType | str | None = None, reply_to_id: int | None = None, quote_of_id: int | None = None, request_id: str | None = None, list_id: int | None = None, reply_policy: resources_pb2.ReplyPolicy.ValueType | str | None = None, quote_policy: resources_pb2.QuotePolicy.ValueType | str | None = None, mentions: Iterable[resources_pb2.Mention] | None = None, title: str | None = None, type: str | None = None, channel: str | None = None, language: str | None = None, location: resources_pb2.Location | None = None, attributes: Mapping[str, str] | None = None, media: Iterable[resources_pb2.Media] | None = None, poll: resources_pb2.Poll | None = None, card: resources_pb2.Card | None = None, expires_at: datetime | None = None, external_id: str | None = None, timeout: float | None = None) -> post_pb2.CreatePostResponse:
        'Publishes a post, reply or quote.'
        return cast(post_pb2.CreatePostResponse, self.call(build(post_pb2.CreatePostRequest, ('author_id',), author_id=author_id, text=text, visibility=visibility, reply_to_id=reply_to_id, quote_of_id=quote_of_id, request_id=request_id, list_id=list_id, reply_policy=reply_policy, quote_policy=quote_policy, mentions=mentions, title=title, type=type, channel=channel, language=language, location=location, attributes=attributes, media=media, poll=poll, card=card, expires_at=expires_at, external_id=external_id), timeout=timeout))

    def edit_post(self, *, author_id: int, post_id: int, text: str | None = None, visibility: resources_pb2.Visibility.ValueType | str | None = None, list_id: int | None = None, reply_policy: resources_pb2.ReplyPolicy.ValueType | str | None = None, quote_policy: resources_pb2.QuotePolicy.ValueType | str | None = None, mentions: Iterable[resources_pb2.Mention] | None = None, title: str | None = None, type: str | None = None, channel: str | None = None, language: str | None = None, location: resources_pb2.Location | None = None, attributes: Mapping[str, str] | None = None, media: Iterable[resources_pb2.Media] | None = None, card: resources_pb2.Card | None = None, clear: Iterable[str] | None = None, timeout: float | None = None) -> post_pb2.EditPostResponse:
        'Changes a post, up to 100 times, and keeps the old revision. What the request leaves out stays as it is.'
        return cast(post_pb2.EditPostResponse, self.call(build(post_pb2.EditPostRequest, ('author_id', 'post_id'), author_id=author_id, post_id=post_id, text=text, visibility=visibility, list_id=list_id, reply_policy=reply_policy, quote_policy=quote_policy, mentions=mentions, title=title, type=type, channel=channel, language=language, location=location, attributes=attributes, media=media, card=card, clear=clear), timeout=timeout))

    def delete_post(self, *, author_id: int, post_id: int, timeout: float | None = None) -> post_pb2.DeletePostResponse:
        'Deletes a post, and with it its reposts. Replies and quotes stay.'
        return cast(post_pb2.DeletePostResponse, self.call(build(post_pb2.DeletePostRequest, ('author_id', 'post_id'), author_id=author_id, post_id=post_id), timeout=timeout))

    def schedule_post_deletion(self, *, author_id: int, post_id: int, expires_at: datetime | None, timeout: float | None = None) -> post_pb2.SchedulePostDeletionResponse:
        'Sets, moves or cancels the time at which a post is deleted.'
        return cast(post_pb2.SchedulePostDeletionResponse, self.call(build(post_pb2.SchedulePostDeletionRequest, ('author_id', 'post_id'), author_id=author_id, post_id=post_id, expires_at=expires_at), timeout=timeout))

    def repost(self, *, user_id: int, post_id: int, timeout: float | None = None) -> post_pb2.RepostResponse:
        "Shares a PUBLIC post with the user's followers. A second repost keeps its place."
        return cast(post_pb2.RepostResponse, self.call(build(post_pb2.RepostRequest, ('user_id', 'post_id'), user_id=user_id, post_id=post_id), timeout=timeout))

    def unrepost(self, *, user_id: int, post_id: int, timeout: float | None = None) -> post_pb2.UnrepostResponse:
        'Undoes a repost.'
        return cast(post_pb2.UnrepostResponse, self.call(build(post_pb2.UnrepostRequest, ('user_id', 'post_id'), user_id=user_id, post_id=post_id), timeout=timeout))

    def create_profile(self, *, user_id: int | None = None, username: str | None = None, display_name: str | None = None, avatar_url: str | None = None, external_id: str | None = None, private: bool | None = None, bio: str | None = None, timeout: float | None = None) -> profile_pb2.CreateProfileResponse:
        'Makes an account. Repeating it with the same content, user_id or external_id included, returns the same account.'
        return cast(profile_pb2.CreateProfileResponse, self.call(build(profile_pb2.CreateProfileRequest, (), user_id=user_id, username=username, display_name=display_name, avatar_url=avatar_url, external_id=external_id, private=private, bio=bio), timeout=timeout))

    def update_profile(self, *, profile: resources_pb2.Profile, update_mask: Iterable[str], timeout: float | None = None) -> profile_pb2.UpdateProfileResponse:
        'Changes the named fields of a profile. Making an account public accepts its follow requests in the background.'
        return cast(profile_pb2.UpdateProfileResponse, self.call(build(profile_pb2.UpdateProfileRequest, ('profile', 'update_mask'), profile=profile, update_mask=update_mask), timeout=timeout))

    def batch_get_profiles(self, *, user_ids: Iterable[int] | None = None, usernames: Iterable[str] | None = None, external_ids: Iterable[str] | None = None, timeout: float | None = None) -> profile_pb2.BatchGetProfilesResponse:
        'Looks up to 100 accounts up.'
        return cast(profile_pb2.BatchGetProfilesResponse, self.call(build(profile_pb2.BatchGetProfilesRequest, (), user_ids=user_ids, usernames=usernames, external_ids=external_ids), timeout=timeout))

    def upsert_profiles(self, *, profiles: Iterable[profile_pb2.VersionedProfile], timeout: float | None = None) -> profile_pb2.UpsertProfilesResponse:
        'Mirrors up to 1,000 accounts of another user system. A row never overwrites one of the same or a later source_version.'
        return cast(profile_pb2.UpsertProfilesResponse, self.call(build(profile_pb2.UpsertProfilesRequest, ('profiles',), profiles=profiles), timeout=timeout))

    def set_tag_follow(self, *, user_id: int, tag: str, following: bool, timeout: float | None = None) -> relation_controls_pb2.SetTagFollowResponse:
        'Follows a hashtag, or stops following it.'
        return cast(relation_controls_pb2.SetTagFollowResponse, self.call(build(relation_controls_pb2.SetTagFollowRequest, ('user_id', 'tag', 'following'), user_id=user_id, tag=tag, following=following), timeout=timeout))

    def list_followed_tags(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_controls_pb2.ListFollowedTagsResponse:
        'Lists the hashtags that an account follows, newest first.'
        return cast(relation_controls_pb2.ListFollowedTagsResponse, self.call(build(relation_controls_pb2.ListFollowedTagsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_followed_tags(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[str]:
        'The `tags` of every page of `list_followed_tags`, fetched as they are needed.'
        for page in self.pages(build(relation_controls_pb2.ListFollowedTagsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.tags:
                yield element

    def set_reposts_hidden(self, *, user_id: int, target_id: int, hidden: bool, timeout: float | None = None) -> relation_controls_pb2.SetRepostsHiddenResponse:
        "Hides one account's reposts from home and list feeds, or shows them again."
        return cast(relation_controls_pb2.SetRepostsHiddenResponse, self.call(build(relation_controls_pb2.SetRepostsHiddenRequest, ('user_id', 'target_id', 'hidden'), user_id=user_id, target_id=target_id, hidden=hidden), timeout=timeout))

    def list_reposts_hidden(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_controls_pb2.ListRepostsHiddenResponse:
        'Lists the accounts whose reposts are hidden, newest first.'
        return cast(relation_controls_pb2.ListRepostsHiddenResponse, self.call(build(relation_controls_pb2.ListRepostsHiddenRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_reposts_hidden(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[int]:
        'The `user_ids` of every page of `list_reposts_hidden`, fetched as they are needed.'
        for page in self.pages(build(relation_controls_pb2.ListRepostsHiddenRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    def set_keyword_filter(self, *, user_id: int, keyword: str, expires_at: datetime | None = None, timeout: float | None = None) -> relation_controls_pb2.SetKeywordFilterResponse:
        'Mutes the posts that have a keyword, or changes when that ends.'
        return cast(relation_controls_pb2.SetKeywordFilterResponse, self.call(build(relation_controls_pb2.SetKeywordFilterRequest, ('user_id', 'keyword'), user_id=user_id, keyword=keyword, expires_at=expires_at), timeout=timeout))

    def delete_keyword_filter(self, *, user_id: int, keyword: str, timeout: float | None = None) -> relation_controls_pb2.DeleteKeywordFilterResponse:
        'Ends a keyword filter.'
        return cast(relation_controls_pb2.DeleteKeywordFilterResponse, self.call(build(relation_controls_pb2.DeleteKeywordFilterRequest, ('user_id', 'keyword'), user_id=user_id, keyword=keyword), timeout=timeout))

    def list_keyword_filters(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_controls_pb2.ListKeywordFiltersResponse:
        "Lists an account's keyword filters that have not ended, newest first."
        return cast(relation_controls_pb2.ListKeywordFiltersResponse, self.call(build(relation_controls_pb2.ListKeywordFiltersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_keyword_filters(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[relation_controls_pb2.KeywordFilter]:
        'The `filters` of every page of `list_keyword_filters`, fetched as they are needed.'
        for page in self.pages(build(relation_controls_pb2.ListKeywordFiltersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.filters:
                yield element

    def follow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.FollowResponse:
        'Follows an account, or asks to if it is private.'
        return cast(relation_pb2.FollowResponse, self.call(build(relation_pb2.FollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def unfollow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.UnfollowResponse:
        'Ends a follow, or withdraws the request.'
        return cast(relation_pb2.UnfollowResponse, self.call(build(relation_pb2.UnfollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def block(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.BlockResponse:
        'Blocks an account, which ends follows and follow requests in both directions.'
        return cast(relation_pb2.BlockResponse, self.call(build(relation_pb2.BlockRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def unblock(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.UnblockResponse:
        'Ends a block. Follows do not come back.'
        return cast(relation_pb2.UnblockResponse, self.call(build(relation_pb2.UnblockRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def mute(self, *, user_id: int, target_id: int, expires_at: datetime | None = None, timeout: float | None = None) -> relation_pb2.MuteResponse:
        "Keeps an account out of the user's home feed. Muting again replaces the end time."
        return cast(relation_pb2.MuteResponse, self.call(build(relation_pb2.MuteRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id, expires_at=expires_at), timeout=timeout))

    def unmute(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.UnmuteResponse:
        'Ends a mute.'
        return cast(relation_pb2.UnmuteResponse, self.call(build(relation_pb2.UnmuteRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def accept_follow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.AcceptFollowResponse:
        "Turns the target's follow request into a follow."
        return cast(relation_pb2.AcceptFollowResponse, self.call(build(relation_pb2.AcceptFollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def reject_follow(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.RejectFollowResponse:
        "Drops the target's follow request."
        return cast(relation_pb2.RejectFollowResponse, self.call(build(relation_pb2.RejectFollowRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def remove_follower(self, *, user_id: int, target_id: int, timeout: float | None = None) -> relation_pb2.RemoveFollowerResponse:
        "Ends the target's follow of the user."
        return cast(relation_pb2.RemoveFollowerResponse, self.call(build(relation_pb2.RemoveFollowerRequest, ('user_id', 'target_id'), user_id=user_id, target_id=target_id), timeout=timeout))

    def batch_get_relationships(self, *, user_id: int, target_ids: Iterable[int], timeout: float | None = None) -> relation_pb2.BatchGetRelationshipsResponse:
        'Tells how one account stands to up to 100 others.'
        return cast(relation_pb2.BatchGetRelationshipsResponse, self.call(build(relation_pb2.BatchGetRelationshipsRequest, ('user_id', 'target_ids'), user_id=user_id, target_ids=target_ids), timeout=timeout))

    def list_followers(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListFollowersResponse:
        "Lists an account's followers, for no particular viewer. FeedService has the viewer-aware form."
        return cast(relation_pb2.ListFollowersResponse, self.call(build(relation_pb2.ListFollowersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_followers(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[int]:
        'The `user_ids` of every page of `list_followers`, fetched as they are needed.'
        for page in self.pages(build(relation_pb2.ListFollowersRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    def list_following(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListFollowingResponse:
        'Lists whom an account follows, for no particular viewer. FeedService has the viewer-aware form.'
        return cast(relation_pb2.ListFollowingResponse, self.call(build(relation_pb2.ListFollowingRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_following(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[int]:
        'The `user_ids` of every page of `list_following`, fetched as they are needed.'
        for page in self.pages(build(relation_pb2.ListFollowingRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    def list_follow_requests(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListFollowRequestsResponse:
        "Lists who waits for an account's approval."
        return cast(relation_pb2.ListFollowRequestsResponse, self.call(build(relation_pb2.ListFollowRequestsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_follow_requests(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[int]:
        'The `user_ids` of every page of `list_follow_requests`, fetched as they are needed.'
        for page in self.pages(build(relation_pb2.ListFollowRequestsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    def list_blocked(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListBlockedResponse:
        'Lists whom an account has blocked.'
        return cast(relation_pb2.ListBlockedResponse, self.call(build(relation_pb2.ListBlockedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_blocked(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[int]:
        'The `user_ids` of every page of `list_blocked`, fetched as they are needed.'
        for page in self.pages(build(relation_pb2.ListBlockedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    def list_muted(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListMutedResponse:
        'Lists whom an account mutes now.'
        return cast(relation_pb2.ListMutedResponse, self.call(build(relation_pb2.ListMutedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_muted(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[int]:
        'The `user_ids` of every page of `list_muted`, fetched as they are needed.'
        for page in self.pages(build(relation_pb2.ListMutedRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    def create_list(self, *, user_id: int, name: str, timeout: float | None = None) -> relation_pb2.CreateListResponse:
        "Makes a list, or returns the account's list of that name. An account has up to 100."
        return cast(relation_pb2.CreateListResponse, self.call(build(relation_pb2.CreateListRequest, ('user_id', 'name'), user_id=user_id, name=name), timeout=timeout))

    def delete_list(self, *, user_id: int, list_id: int, timeout: float | None = None) -> relation_pb2.DeleteListResponse:
        'Deletes a list. Its members lose sight of the posts that name it.'
        return cast(relation_pb2.DeleteListResponse, self.call(build(relation_pb2.DeleteListRequest, ('user_id', 'list_id'), user_id=user_id, list_id=list_id), timeout=timeout))

    def set_list_member(self, *, user_id: int, list_id: int, target_id: int, member: bool, timeout: float | None = None) -> relation_pb2.SetListMemberResponse:
        'Puts an account on a list, or takes it off. A list holds up to 5,000.'
        return cast(relation_pb2.SetListMemberResponse, self.call(build(relation_pb2.SetListMemberRequest, ('user_id', 'list_id', 'target_id', 'member'), user_id=user_id, list_id=list_id, target_id=target_id, member=member), timeout=timeout))

    def list_lists(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListListsResponse:
        "Lists an account's lists."
        return cast(relation_pb2.ListListsResponse, self.call(build(relation_pb2.ListListsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_lists(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[relation_pb2.AccountList]:
        'The `lists` of every page of `list_lists`, fetched as they are needed.'
        for page in self.pages(build(relation_pb2.ListListsRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.lists:
                yield element

    def list_list_members(self, *, user_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> relation_pb2.ListListMembersResponse:
        'Lists the accounts on a list.'
        return cast(relation_pb2.ListListMembersResponse, self.call(build(relation_pb2.ListListMembersRequest, ('user_id', 'list_id'), user_id=user_id, list_id=list_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_list_members(self, *, user_id: int, list_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[int]:
        'The `user_ids` of every page of `list_list_members`, fetched as they are needed.'
        for page in self.pages(build(relation_pb2.ListListMembersRequest, ('user_id', 'list_id'), user_id=user_id, list_id=list_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.user_ids:
                yield element

    def reconcile(self, *, cursor: int | None = None, timeout: float | None = None) -> counter_pb2.ReconcileResponse:
        'Recounts a slice of posts from the record, safely beside traffic. Call it until the cursor comes back 0.'
        return cast(counter_pb2.ReconcileResponse, self.call(build(counter_pb2.ReconcileRequest, (), cursor=cursor), timeout=timeout))

    def import_counter_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> counter_transfer_pb2.ImportCounterRowsResponse:
        'Stores rows of likes, bookmarks, votes and views.'
        return cast(counter_transfer_pb2.ImportCounterRowsResponse, self.call(build(counter_transfer_pb2.ImportCounterRowsRequest, ('batch',), batch=batch), timeout=timeout))

    def export_counter_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> counter_transfer_pb2.ExportCounterRowsResponse:
        'Walks the rows of likes, bookmarks, votes and views.'
        return cast(counter_transfer_pb2.ExportCounterRowsResponse, self.call(build(counter_transfer_pb2.ExportCounterRowsRequest, ('scan',), scan=scan), timeout=timeout))

    def reindex_discovery(self, *, cursor: int | None = None, timeout: float | None = None) -> discovery_pb2.ReindexDiscoveryResponse:
        'Brings tags and engagement in line with the record, for one slice of the posts.'
        return cast(discovery_pb2.ReindexDiscoveryResponse, self.call(build(discovery_pb2.ReindexDiscoveryRequest, (), cursor=cursor), timeout=timeout))

    def set_strategy(self, *, strategy: str, timeout: float | None = None) -> fanout_pb2.SetStrategyResponse:
        "Switches every replica's delivery strategy within seconds. No feed changes."
        return cast(fanout_pb2.SetStrategyResponse, self.call(build(fanout_pb2.SetStrategyRequest, ('strategy',), strategy=strategy), timeout=timeout))

    def get_strategy(self, *, timeout: float | None = None) -> fanout_pb2.GetStrategyResponse:
        'Tells the delivery strategy.'
        return cast(fanout_pb2.GetStrategyResponse, self.call(build(fanout_pb2.GetStrategyRequest, ()), timeout=timeout))

    def import_fanout_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> fanout_transfer_pb2.ImportFanoutRowsResponse:
        'Stores rows of read markers.'
        return cast(fanout_transfer_pb2.ImportFanoutRowsResponse, self.call(build(fanout_transfer_pb2.ImportFanoutRowsRequest, ('batch',), batch=batch), timeout=timeout))

    def export_fanout_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> fanout_transfer_pb2.ExportFanoutRowsResponse:
        'Walks the rows of read markers.'
        return cast(fanout_transfer_pb2.ExportFanoutRowsResponse, self.call(build(fanout_transfer_pb2.ExportFanoutRowsRequest, ('scan',), scan=scan), timeout=timeout))

    def explain_feed(self, *, viewer_id: int, post_id: int, timeout: float | None = None) -> feed_pb2.ExplainFeedResponse:
        "Says whether a post is in a viewer's home feed, by which route, or which rule keeps it out."
        return cast(feed_pb2.ExplainFeedResponse, self.call(build(feed_pb2.ExplainFeedRequest, ('viewer_id', 'post_id'), viewer_id=viewer_id, post_id=post_id), timeout=timeout))

    def take_down_post(self, *, post_id: int, actor: str, reason: str, timeout: float | None = None) -> post_pb2.TakeDownPostResponse:
        'Hides a post from all but its author at once. Edits do not undo this.'
        return cast(post_pb2.TakeDownPostResponse, self.call(build(post_pb2.TakeDownPostRequest, ('post_id', 'actor', 'reason'), post_id=post_id, actor=actor, reason=reason), timeout=timeout))

    def restore_post(self, *, post_id: int, actor: str, reason: str, timeout: float | None = None) -> post_pb2.RestorePostResponse:
        'Undoes a take-down.'
        return cast(post_pb2.RestorePostResponse, self.call(build(post_pb2.RestorePostRequest, ('post_id', 'actor', 'reason'), post_id=post_id, actor=actor, reason=reason), timeout=timeout))

    def list_post_moderation(self, *, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> post_pb2.ListPostModerationResponse:
        'Lists the decisions about a post.'
        return cast(post_pb2.ListPostModerationResponse, self.call(build(post_pb2.ListPostModerationRequest, ('post_id',), post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_post_moderation(self, *, post_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[resources_pb2.ModerationRecord]:
        'The `records` of every page of `list_post_moderation`, fetched as they are needed.'
        for page in self.pages(build(post_pb2.ListPostModerationRequest, ('post_id',), post_id=post_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.records:
                yield element

    def import_posts(self, *, posts: Iterable[post_pb2.ImportedPost], create_profiles: bool | None = None, timeout: float | None = None) -> post_pb2.ImportPostsResponse:
        'Stores up to 2,000 posts at their original times. A post is known again by its author and external_id or, without one, by its author, time and text.'
        return cast(post_pb2.ImportPostsResponse, self.call(build(post_pb2.ImportPostsRequest, ('posts',), posts=posts, create_profiles=create_profiles), timeout=timeout))

    def import_post_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> post_transfer_pb2.ImportPostRowsResponse:
        'Stores rows of posts, revisions, reposts and pins.'
        return cast(post_transfer_pb2.ImportPostRowsResponse, self.call(build(post_transfer_pb2.ImportPostRowsRequest, ('batch',), batch=batch), timeout=timeout))

    def export_post_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> post_transfer_pb2.ExportPostRowsResponse:
        'Walks the rows of posts, revisions, reposts and pins.'
        return cast(post_transfer_pb2.ExportPostRowsResponse, self.call(build(post_transfer_pb2.ExportPostRowsRequest, ('scan',), scan=scan), timeout=timeout))

    def suspend_account(self, *, user_id: int, actor: str, reason: str, timeout: float | None = None) -> profile_pb2.SuspendAccountResponse:
        "Hides an account's posts from everyone else at once, and stops it from posting, following and liking."
        return cast(profile_pb2.SuspendAccountResponse, self.call(build(profile_pb2.SuspendAccountRequest, ('user_id', 'actor', 'reason'), user_id=user_id, actor=actor, reason=reason), timeout=timeout))

    def reinstate_account(self, *, user_id: int, actor: str, reason: str, timeout: float | None = None) -> profile_pb2.ReinstateAccountResponse:
        "Ends a suspension, and lifts the bans of the account's former external ids. The account may be deleted."
        return cast(profile_pb2.ReinstateAccountResponse, self.call(build(profile_pb2.ReinstateAccountRequest, ('user_id', 'actor', 'reason'), user_id=user_id, actor=actor, reason=reason), timeout=timeout))

    def list_account_moderation(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> profile_pb2.ListAccountModerationResponse:
        'Lists the decisions about an account, which may be deleted.'
        return cast(profile_pb2.ListAccountModerationResponse, self.call(build(profile_pb2.ListAccountModerationRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_account_moderation(self, *, user_id: int, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[resources_pb2.ModerationRecord]:
        'The `records` of every page of `list_account_moderation`, fetched as they are needed.'
        for page in self.pages(build(profile_pb2.ListAccountModerationRequest, ('user_id',), user_id=user_id, page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.records:
                yield element

    def import_profiles(self, *, profiles: Iterable[resources_pb2.Profile], timeout: float | None = None) -> profile_pb2.ImportProfilesResponse:
        'Makes up to 20,000 accounts. Accounts that exist are left as they are.'
        return cast(profile_pb2.ImportProfilesResponse, self.call(build(profile_pb2.ImportProfilesRequest, ('profiles',), profiles=profiles), timeout=timeout))

    def import_profile_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> profile_transfer_pb2.ImportProfileRowsResponse:
        'Stores rows of accounts.'
        return cast(profile_transfer_pb2.ImportProfileRowsResponse, self.call(build(profile_transfer_pb2.ImportProfileRowsRequest, ('batch',), batch=batch), timeout=timeout))

    def export_profile_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> profile_transfer_pb2.ExportProfileRowsResponse:
        'Walks the rows of accounts.'
        return cast(profile_transfer_pb2.ExportProfileRowsResponse, self.call(build(profile_transfer_pb2.ExportProfileRowsRequest, ('scan',), scan=scan), timeout=timeout))

    def find_accounts(self, *, user_ids: Iterable[int] | None = None, external_ids: Iterable[str] | None = None, create: bool | None = None, dry_run: bool | None = None, restrict_placeholders: bool | None = None, timeout: float | None = None) -> profile_transfer_pb2.FindAccountsResponse:
        'Tells which accounts exist, and can make those that do not.'
        return cast(profile_transfer_pb2.FindAccountsResponse, self.call(build(profile_transfer_pb2.FindAccountsRequest, (), user_ids=user_ids, external_ids=external_ids, create=create, dry_run=dry_run, restrict_placeholders=restrict_placeholders), timeout=timeout))

    def set_promotion(self, *, promotion: discovery_pb2.Promotion, timeout: float | None = None) -> discovery_pb2.SetPromotionResponse:
        'Promotes a public post, or changes its promotion. At most 100 may be running or to come.'
        return cast(discovery_pb2.SetPromotionResponse, self.call(build(discovery_pb2.SetPromotionRequest, ('promotion',), promotion=promotion), timeout=timeout))

    def delete_promotion(self, *, post_id: int, timeout: float | None = None) -> discovery_pb2.DeletePromotionResponse:
        'Ends a promotion, within a second.'
        return cast(discovery_pb2.DeletePromotionResponse, self.call(build(discovery_pb2.DeletePromotionRequest, ('post_id',), post_id=post_id), timeout=timeout))

    def list_promotions(self, *, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> discovery_pb2.ListPromotionsResponse:
        'Lists promotions, ended ones too.'
        return cast(discovery_pb2.ListPromotionsResponse, self.call(build(discovery_pb2.ListPromotionsRequest, (), page_size=page_size, page_token=page_token), timeout=timeout))

    def iter_promotions(self, *, page_size: int | None = None, page_token: str | None = None, timeout: float | None = None) -> Iterator[discovery_pb2.Promotion]:
        'The `promotions` of every page of `list_promotions`, fetched as they are needed.'
        for page in self.pages(build(discovery_pb2.ListPromotionsRequest, (), page_size=page_size, page_token=page_token), timeout=timeout):
            for element in page.promotions:
                yield element

    def import_follows(self, *, follower_ids: Iterable[int], followee_ids: Iterable[int], create_profiles: bool | None = None, created_us: int | None = None, timeout: float | None = None) -> relation_pb2.ImportFollowsResponse:
        "Stores up to 10,000 accepted follows, private accounts' too, and notifies nobody. Calls that share accounts take turns."
        return cast(relation_pb2.ImportFollowsResponse, self.call(build(relation_pb2.ImportFollowsRequest, ('follower_ids', 'followee_ids'), follower_ids=follower_ids, followee_ids=followee_ids, create_profiles=create_profiles, created_us=created_us), timeout=timeout))

    def import_relation_rows(self, *, batch: transfer_pb2.RowBatch, timeout: float | None = None) -> relation_transfer_pb2.ImportRelationRowsResponse:
        'Stores rows of follows, blocks, mutes, lists and controls.'
        return cast(relation_transfer_pb2.ImportRelationRowsResponse, self.call(build(relation_transfer_pb2.ImportRelationRowsRequest, ('batch',), batch=batch), timeout=timeout))

    def export_relation_rows(self, *, scan: transfer_pb2.RowScan, timeout: float | None = None) -> relation_transfer_pb2.ExportRelationRowsResponse:
        'Walks the rows of follows, blocks, mutes, lists and controls.'
        return cast(relation_transfer_pb2.ExportRelationRowsResponse, self.call(build(relation_transfer_pb2.ExportRelationRowsRequest, ('scan',), scan=scan), timeout=timeout))

    def reindex_search(self, *, timeout: float | None = None) -> search_pb2.ReindexSearchResponse:
        "Brings the answering replica's index in line with the record, while it goes on serving."
        return cast(search_pb2.ReindexSearchResponse, self.call(build(search_pb2.ReindexSearchRequest, ()), timeout=timeout))
