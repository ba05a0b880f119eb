"""Concurrent followers of one author, so that reads race with writes and writes contend for the same rows.

Each follower changes only its own state, so the order of their writes does not matter to the model.
"""

import asyncio
import itertools
from collections import Counter

from feedmesh.v1.counter_pb2 import RecordViewsRequest
from tests.chaos.stream_clients import HomeStreamClient, NotificationStreamClient
from tests.harness.notifications import get_kind_name, list_groups
from tests.model.reads import ReadComparator
from tests.model.writes import WriteComparator

_FOLLOWER_COUNT, _PERMANENT_POST_COUNT = 6, 3


class ContentionWorkload:
    def __init__(self, deployment, rng):
        self._deployment = deployment
        self._rng = rng
        self._views = Counter()
        self._serial_numbers = itertools.count()
        # The unique texts of post versions whose deletion or edit has been acknowledged.
        self._removed_texts = set()
        self._home = self._notifications = None

    async def run_workload(self, stop_event):
        self._author, self._watcher, *self._followers = accounts = await self._deployment.create_accounts(
            "author watcher" + " follower" * _FOLLOWER_COUNT
        )
        self._writes = WriteComparator(self._deployment, accounts)
        self._model = self._writes.model
        await self._writes.change_relationship("follow", self._watcher.id, self._author.id)
        self._home, self._notifications = (
            HomeStreamClient(self._deployment, self._watcher),
            NotificationStreamClient(self._deployment, self._author),
        )
        await self._home.wait_for_state({})
        for _ in range(_PERMANENT_POST_COUNT):
            await self._writes.publish_post(self._author.id)
        self._permanent_posts = list(self._model.posts)
        for follower in self._followers:
            await self._writes.change_relationship("follow", follower.id, self._author.id)

        async def repeat_action(max_interval, action, *args):
            while not stop_event.is_set():
                await action(*args)
                await asyncio.sleep(self._rng.uniform(0, max_interval))

        async with asyncio.TaskGroup() as group:
            group.create_task(repeat_action(0.2, self._run_author_step))
            group.create_task(repeat_action(2, self._run_visitor_step))
            for follower in self._followers:
                group.create_task(repeat_action(0.4, self._run_follower_step, follower))

    async def compare_with_model(self):
        await self._deployment.settle()
        reads = ReadComparator(self._deployment, self._model)
        reads.record_settle()
        for follower in self._followers:
            await reads.compare_home(follower.id, 20)
            await reads.compare_batch(follower.id, self._permanent_posts)
            await reads.compare_profile(follower.id, self._author.id)
        views = {post: (await self._author.get_counters(post)).views for post in self._permanent_posts}
        assert views == {post: self._views[post] for post in self._permanent_posts}, (
            f"views are {views}, not {self._views}"
        )

        model, author_id = self._model, self._author.id
        actors = {("LIKE", post.id): model.get_counters(post)["likes"] for post in self._permanent_posts}
        actors = dict(+Counter({("FOLLOW", 0): model.get_profile_counts(author_id)["followers"], **actors}))
        actual = {
            (get_kind_name(group), group.post_id): group.actor_count
            for group in await list_groups(self._deployment, self._author)
        }
        assert actual == actors, f"the author's notification actor counts are {actual}, expected {actors}"
        if self._home:
            await self._notifications.wait_for_state(actors)
            await self._home.wait_for_state(
                {entry.id: entry.post.text for entry in model.get_home_feed(self._watcher.id)}
            )
            self._home.close()
            self._notifications.close()
            self._home = None

    async def _run_visitor_step(self):
        """Creates an account that follows, likes and replies, and then deletes it. The model does not track the
        account.
        """
        visitor, post = await self._deployment.create_account("visitor"), self._rng.choice(self._permanent_posts)
        await visitor.follow(self._author)
        await visitor.like(post)
        reply = await visitor.create_reply(post)
        await visitor.delete_account()
        self._deployment.stats["deleted accounts"] += 1
        assert not await self._author.can_see(reply), f"{visitor} is deleted, but its reply is visible"
        assert visitor.id not in await self._author.list_likers(post), f"{visitor} is deleted, but is listed as a liker"

    async def _run_author_step(self):
        author_id, rng = self._author.id, self._rng
        temporary_posts = [post for post in self._model.posts[_PERMANENT_POST_COUNT:] if not post.deleted]
        if not temporary_posts or rng.random() < 0.45:
            return await self._writes.publish_post(author_id)
        post = rng.choice(temporary_posts[-4:])
        text = post.text
        await rng.choice([self._writes.delete_post, self._writes.edit_post])(author_id, post)
        self._removed_texts.add(text)

    async def _run_follower_step(self, follower):
        rng, post = self._rng, self._rng.choice(self._permanent_posts)
        match rng.choice(["like", "like", "bookmark", "view", "relate"]):
            case "view":
                view = {"viewer_id": follower.id, "post_id": post.id}
                await self._deployment.call(
                    RecordViewsRequest(views=[view], request_id=f"view {next(self._serial_numbers)}")
                )
                self._views[post] += 1
            case "relate":
                await self._writes.change_relationship(
                    rng.choice(["follow", "follow", "unfollow"]), follower.id, self._author.id
                )
            case operation:
                await getattr(self._writes, operation)(follower.id, post, rng.random() < 0.6)
        removed_texts = set(self._removed_texts)
        texts = [item.post.text for item in (await follower.get_home_page(page_size=8)).items]
        assert removed_texts.isdisjoint(texts), (
            f"{follower} received deleted or replaced texts {removed_texts.intersection(texts)}"
        )
        assert len(set(texts)) == len(texts), f"{follower} received a duplicate post: {texts}"
        assert not texts or (follower.id, self._author.id) in self._model.follows, (
            f"{follower} does not follow the author, but received {texts}"
        )
