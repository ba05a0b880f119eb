"""The Hypothesis state machine: its steps, their weights, and running them against a stack."""

import asyncio
import traceback
from contextlib import asynccontextmanager

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from feedmesh.dev.stack import Stack
from feedmesh.rpc.mesh import Mesh
from tests.harness.deployment import DEFAULT_ENV, Deployment
from tests.model.coverage import CoverageCounter
from tests.model.perturbations import STRATEGIES, PerturbationInjector
from tests.model.scenario import ACCOUNT_COUNT, Scenario
from tests.model.state import KEYWORDS, PHRASES
from tests.model.writes import RELATIONS

# Limits low enough that six accounts and a few posts reach every coverage target.
MODEL_ENV = DEFAULT_ENV | {
    "FEEDMESH_INBOX_SIZE": "5",
    "FEEDMESH_RECENT_SIZE": "2",
    "FEEDMESH_CELEBRITY_FOLLOWERS": "4",
    "FEEDMESH_AGGREGATE_ABOVE": "1",
    "FEEDMESH_FANOUT_CHUNK": "2",
    "FEEDMESH_ACTIVE_SECONDS": "2",
    "FEEDMESH_CACHE_MEGABYTES": "1",
    # A long timeout, so that counters and viewer state are also compared on a busy machine.
    "FEEDMESH_OPTIONAL_BUDGET_MS": "20000",
    "FEEDMESH_TRACE_SAMPLE": "0",
}
STEPS_PER_EXAMPLE = 120


def sample_weighted(*pairs):
    return st.sampled_from([value for weight, value in pairs for _ in range(weight)])


def build_step_strategy(*rows):
    """Returns a step strategy. Each of `rows` is (weight, Scenario method name, argument strategies)."""
    options = [(weight, st.tuples(st.just(name), st.fixed_dictionaries(fields))) for weight, name, fields in rows]
    return sample_weighted(*options).flatmap(lambda option: option)


def build_perturbation(name, **fields):
    return {"method_name": st.just(name), **fields}


USER = st.sampled_from(range(ACCOUNT_COUNT))
OTHER = st.sampled_from(range(1, ACCOUNT_COUNT))
POST = st.sampled_from([*range(4), *range(24)])
PAGE_SIZE = st.sampled_from([3, 1, 2, 4, 5, 7, 8])
USUALLY_ENABLED = sample_weighted((2, True), (1, False))
RARELY_ENABLED = sample_weighted((2, False), (1, True))
MENTION = sample_weighted((18, None), *((1, user) for user in range(ACCOUNT_COUNT)))
VISIBILITY = sample_weighted((8, ""), (3, "PUBLIC"), (2, "FOLLOWERS"), (2, "MUTUALS"), (2, "LISTED"), (1, "DIRECT"))
IMPORTED_POST = st.tuples(USER, sample_weighted((5, "PUBLIC"), (1, "FOLLOWERS"), (1, "MUTUALS"), (1, "DIRECT")), POST)
PAIR = {"user": USER, "other": OTHER}
OWN_POST = {"post": POST, "other": sample_weighted((8, 0), (1, 1), (1, 2))}
PHRASE = sample_weighted((len(PHRASES), ""), *((1, phrase) for phrase in PHRASES))
KEYWORD = st.sampled_from(list(KEYWORDS))
POST_FIELDS = {"user": USER, "visibility": VISIBILITY, "mention": MENTION, "phrase": PHRASE}
POLICIES = {
    "reply_policy": st.sampled_from(["EVERYONE", "FOLLOWERS", "MENTIONED", "NOBODY"]),
    "quote_policy": st.sampled_from(["ALLOW", "DENY"]),
    "repeat": st.booleans(),
    "media": st.booleans(),
}
KEY = {
    "method_name": st.sampled_from(["evict_key", "expire_key"]),
    "key": st.sampled_from(["inbox_key", "recent_key"]),
    "user": USER,
}

STEP = build_step_strategy(
    # Hypothesis starts with examples that always select the first option, so that option is a no-op and is not
    # counted.
    (1, None, {}),
    (34, "publish_post", POST_FIELDS),
    (6, "publish_post", POST_FIELDS | POLICIES),
    (14, "publish_post", POST_FIELDS | {"reply_to": POST}),
    # Replies to the two newest posts produce deeply nested threads.
    (10, "publish_post", POST_FIELDS | {"reply_to": st.sampled_from([0, 1])}),
    (8, "publish_post", POST_FIELDS | {"quote": POST}),
    (18, "set_reaction", {"operation": st.just("repost"), "user": USER, "post": POST, "enabled": USUALLY_ENABLED}),
    (
        14,
        "set_reaction",
        {"operation": st.sampled_from(["like", "bookmark"]), "user": USER, "post": POST, "enabled": USUALLY_ENABLED},
    ),
    (8, "edit_post", OWN_POST | {"visibility": VISIBILITY, "mention": MENTION, "phrase": PHRASE}),
    (
        2,
        "edit_post",
        OWN_POST | {"visibility": VISIBILITY.filter(bool), "mention": st.none(), "keep_text": st.just(True)},
    ),
    (6, "delete_post", OWN_POST),
    (1, "expire_post", OWN_POST),
    (4, "set_taken_down", {"post": POST, "enabled": st.booleans()}),
    (2, "import_posts", {"rows": st.lists(IMPORTED_POST, min_size=1, max_size=3)}),
    (10, "change_relationship", PAIR | {"operation": st.just("follow")}),
    (27, "change_relationship", PAIR | {"operation": st.sampled_from(RELATIONS)}),
    (1, "mute_until_expired", PAIR | {"keyword": st.none() | KEYWORD}),
    (2, "import_follows", {"pairs": st.lists(st.tuples(USER, OTHER), min_size=1, max_size=5)}),
    (4, "set_member", PAIR | {"enabled": USUALLY_ENABLED}),
    (1, "delete_list", {"user": USER}),
    (5, "set_private", {"user": USER, "enabled": st.booleans()}),
    (4, "set_suspended", {"user": USER, "enabled": RARELY_ENABLED}),
    (2, "mark_read", {"user": USER, "post": POST}),
    (3, "mark_notifications_read", {"user": USER}),
    (7, "follow_tag", {"user": USER, "tag": st.sampled_from([0, 1]), "enabled": USUALLY_ENABLED}),
    (6, "hide_reposts", PAIR | {"enabled": USUALLY_ENABLED}),
    (6, "set_filter", {"user": USER, "keyword": KEYWORD, "enabled": USUALLY_ENABLED}),
    (4, "set_pin", OWN_POST | {"enabled": USUALLY_ENABLED}),
    (
        1,
        "delete_account",
        PAIR
        | {
            "late_write": st.sampled_from(["follow", "be_followed", "publish_post", "like"]),
            "suspended": RARELY_ENABLED,
        },
    ),
    (3, "open_session", {"user": USER}),
    (8, "drop_cache_key", KEY),
    (1, "apply_perturbation", build_perturbation("flush_redis")),
    (4, "apply_perturbation", build_perturbation("save_snapshot")),
    (2, "apply_perturbation", build_perturbation("fail_over")),
    (5, "apply_perturbation", build_perturbation("set_strategy", strategy=st.sampled_from(STRATEGIES))),
    (
        5,
        "apply_perturbation",
        build_perturbation("repeat_events", offsets=st.lists(st.integers(0, 59), min_size=1, max_size=4)),
    ),
    (4, "apply_perturbation", build_perturbation("hold_events")),
    (2, "release_events", {}),
)
SPOT_CHECK = sample_weighted(
    (5, "compare_first_page"),
    (3, "compare_next_page"),
    (1, "compare_home"),
    (1, "compare_refresh"),
    (2, "post"),
    (3, "thread"),
    (1, "user_feed"),
    (2, "notifications"),
    (2, "secondary_feed"),
)
CHECK = build_step_strategy(
    (47, None, {}),
    (16, "spot_check", {"read_name": SPOT_CHECK, "user": USER, "page_size": PAGE_SIZE}),
    (1, "compare_settled", {"user": USER, "page_size": PAGE_SIZE}),
)
PAIRS = [(user, other) for user in range(ACCOUNT_COUNT) for other in range(1, ACCOUNT_COUNT)]


class ModelMismatchError(Exception):
    """Raised when the product and the model differ. The message lists the preceding steps."""


class FeedStateMachine(RuleBasedStateMachine):
    """A state machine with a single rule, because Hypothesis cannot weight rules and disables about half per
    example.
    """

    def __init__(self, runner):
        super().__init__()
        self._runner = runner
        self._scenario = Scenario(runner.deployment, runner.perturbations, runner.coverage)
        self._log = []

    @initialize(
        strategy=st.sampled_from(STRATEGIES),
        follows=st.lists(st.sampled_from(PAIRS), min_size=14, max_size=24, unique=True),
        history=st.lists(IMPORTED_POST, min_size=1, max_size=8),
    )
    def start_example(self, **arguments):
        self._run_logged("set_up_accounts", arguments, self._scenario.set_up_accounts, **arguments)

    @rule(step=STEP, check=CHECK)
    def run_step(self, step, check):
        if not step[0]:
            return
        self._run_logged(*step, self._scenario.run_step, *step)
        self._runner.steps += not self._runner.failure
        name, arguments = check
        if name:
            self._run_logged(name, arguments, getattr(self._scenario, name), **arguments)

    def teardown(self):
        if self._log:
            arguments = {
                "user": len(self._log) % ACCOUNT_COUNT,
                "page_size": 5 + len(self._log) % 4,
                "home_feed_count": ACCOUNT_COUNT,
            }
            self._run_logged("compare_settled", arguments, self._scenario.compare_settled, **arguments)

    def _run_logged(self, name, logged_arguments, method, /, *args, **kwargs):
        # A race is not reproducible, so the first failure is kept and nothing is replayed or shrunk.
        runner = self._runner
        if runner.failure:
            return
        self._log.append(f"{name}({', '.join(f'{key}={value!r}' for key, value in logged_arguments.items())})")
        runner.coverage[name] += name in ("set_up_accounts", "spot_check", "compare_settled")
        try:
            asyncio.run_coroutine_threadsafe(method(*args, **kwargs), runner.loop).result()
        except Exception as error:
            accounts_line = f"Accounts: {getattr(self._scenario, 'accounts', None)}"
            runner.failure = "\n".join([*self._log, accounts_line, "".join(traceback.format_exception(error))])


class MachineRunner:
    """Runs examples on one stack, and counts their steps and coverage."""

    def __init__(self, deployment, perturbations, coverage):
        self.deployment = deployment
        self.perturbations = perturbations
        self.coverage = coverage
        self.loop = asyncio.get_running_loop()
        self.steps = 0
        self.failure = ""

    async def run_examples(self, random_seed, example_count):
        """Runs `example_count` examples with `random_seed`. Raises ModelMismatchError if a step fails."""
        options = settings(
            max_examples=example_count,
            stateful_step_count=STEPS_PER_EXAMPLE,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        # Hypothesis is synchronous, so it runs in a thread and submits each step to this event loop.
        await asyncio.to_thread(
            run_state_machine_as_test, seed(random_seed)(lambda: FeedStateMachine(self)), settings=options
        )
        if self.failure:
            raise ModelMismatchError(f"with seed {random_seed}, after these steps:\n{self.failure}")


@asynccontextmanager
async def start_runner(directory, env=MODEL_ENV):
    """Starts a stack in `directory`, and yields a runner for it."""
    with Stack(directory, env) as stack:
        async with (
            Mesh(stack.settings) as mesh,
            Deployment(stack, mesh, env) as deployment,
            PerturbationInjector(deployment) as perturbations,
        ):
            coverage = CoverageCounter()
            await coverage.subscribe_to_chunks(perturbations.nats)
            yield MachineRunner(deployment, perturbations, coverage)
