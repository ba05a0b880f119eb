"""The kinds of row that can be imported and exported, with the columns and the service of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from feedmesh.core.ids import MAX_INT64
from feedmesh.importer import nested_values, timestamps, values
from feedmesh.importer.columns import Column
from feedmesh.importer.transfer_services import CONTROL, COUNTER, FANOUT, PIN, POST, PROFILE, RELATION, TransferService
from feedmesh.reactions.kinds import ACCOUNT_KINDS
from feedmesh.v1.resources_pb2 import QuotePolicy, ReplyPolicy
from feedmesh.v1.transfer_pb2 import RowKind


@dataclass(frozen=True)
class ImportOptions:
    create_profiles: bool = False
    id_offset: int = 0
    # The visibility of every post in a file that has no visibility column.
    visibility: str | None = None
    # Whether account columns contain external ids instead of Feedmesh ids.
    external_ids: bool = False
    dry_run: bool = False
    # Whether `--set visibility=public` was passed, in which case authors without a profile row remain public.
    public_authors: bool = False


@dataclass(frozen=True)
class ImportKind:
    row_kind: RowKind.ValueType
    service: TransferService
    # The positional columns are in the order that a table without a header must use.
    columns: Sequence[Column]
    options: ImportOptions


def _build_column(
    name: str, parse: Callable[[Any], object], field: str = "", aliases: str = "", **column_options: Any
) -> Column:
    """Builds a Column. `aliases` is space-separated, and `positional` defaults to `required`.

    `field` defaults to `name`. If `field` ends with a dot, `name` is appended to it.
    """
    column_options.setdefault("positional", column_options.get("required", False))
    return Column(
        name, parse, field + name if field[-1:] in ("", ".") else field, tuple(aliases.split()), **column_options
    )


_parse_int64 = partial(values.parse_count, MAX_INT64)

_CREATED_AT = _build_column(
    "created_at", timestamps.parse_optional_timestamp, "created_us", "created timestamp time date posted_at"
)
_EXPIRES_AT = _build_column("expires_at", timestamps.parse_optional_timestamp, "expires_us", "until")
_CHANGE_COLUMNS = (
    _build_column("changed_at", timestamps.parse_optional_timestamp, "changed_us", "updated_at modified_at"),
    _build_column("deleted", values.parse_bool, aliases="is_deleted"),
    _build_column("deleted_at", timestamps.parse_optional_timestamp),
)
_MODERATION = _build_column("moderation", nested_values.parse_moderation, nested=True)
_LIST_ID = _build_column("list_id", values.parse_list_id, aliases="list", required=True)
_FEEDMESH_ID = _build_column("feedmesh_id", _parse_int64, "id")
_POST_ID = _build_column("post_id", values.parse_reference, "post_reference", "post status_id tweet_id", required=True)
_POLL_OPTIONS = _build_column(
    "options", nested_values.parse_poll_options, aliases="option choice choices", required=True, nested=True
)
_DIGEST = _build_column("digest", values.parse_label, "name", required=True)
_TAG = _build_column("tag", values.parse_label, "name", "hashtag", required=True)
_KEYWORD = _build_column("keyword", values.parse_label, "name", "phrase word", required=True)
_LIST_NAME = _build_column("name", values.parse_label, aliases="title", required=True)
_READ_AT = _build_column("read_at", timestamps.parse_timestamp, "created_us", "last_read_at", required=True)
_VIEW_COUNT = _build_column("views", _parse_int64, aliases="view_count count", required=True)
_SOURCE_ALIASES = "source source_id src from from_id from_node_id account_id"
_TARGET_ALIASES = "target target_id dst to to_id to_node_id target_account_id"


def build_kinds(options: ImportOptions) -> dict[str, ImportKind]:
    """Returns the kinds by name, in dependency order: a row references only its own or earlier kinds."""
    parse_account = (
        values.parse_reference if options.external_ids else partial(values.parse_account_id, options.id_offset)
    )

    def build_account_column(name: str, aliases: str, field: str = "user_id") -> Column:
        return _build_column(name, parse_account, field, aliases, required=True, is_account=True)

    def build_edge_columns(source: str, target: str, target_aliases: str = "") -> list[Column]:
        source_id = build_account_column(f"{source}_id", f"{source} {_SOURCE_ALIASES}")
        target_id = build_account_column(f"{target}_id", f"{target} {target_aliases} {_TARGET_ALIASES}", "target_id")
        return [source_id, target_id, _CREATED_AT, *_CHANGE_COLUMNS]

    kinds: dict[str, ImportKind] = {}

    def add_kind(name: str, service: TransferService, *columns: Column) -> None:
        kinds[name] = ImportKind(_get_row_kind(name), service, columns, options)

    user_id = build_account_column("user_id", "user account_id uid")
    owner_id = build_account_column("owner_id", "owner account_id")
    author_id = build_account_column("author_id", "author account_id")
    target_id = build_account_column("target_id", _TARGET_ALIASES, "target_id")
    member_id = build_account_column("member_id", f"member {_TARGET_ALIASES}", "target_id")
    follow_columns = build_edge_columns("follower", "followee", "followed followed_id following following_id")
    post_columns = [author_id, *_build_post_columns(options, parse_account)]
    revision_columns = [
        replace(column, required=True) if column.name == "revision" else column for column in post_columns
    ]
    created_at = replace(_CREATED_AT, positional=True)

    add_kind(
        "profiles", PROFILE, *_build_profile_columns(options, build_account_column("user_id", "id account_id uid"))
    )
    add_kind("barred-external-ids", PROFILE, _DIGEST, _build_column("user_id", _parse_int64), _CREATED_AT)
    add_kind("blocks", RELATION, *build_edge_columns("blocker", "blocked"))
    add_kind("follows", RELATION, *follow_columns)
    add_kind("follow-requests", RELATION, *follow_columns)
    add_kind("mutes", RELATION, *build_edge_columns("muter", "muted"), _EXPIRES_AT)
    add_kind("hidden-reposts", RELATION, user_id, target_id, _CREATED_AT, *_CHANGE_COLUMNS)
    add_kind("followed-tags", CONTROL, user_id, _TAG, _CREATED_AT, *_CHANGE_COLUMNS)
    add_kind("keyword-filters", CONTROL, user_id, _KEYWORD, _EXPIRES_AT, _CREATED_AT, *_CHANGE_COLUMNS)
    add_kind("lists", RELATION, owner_id, replace(_LIST_ID, aliases=("list", "id")), _LIST_NAME, *_CHANGE_COLUMNS)
    add_kind("list-members", RELATION, owner_id, _LIST_ID, member_id, _CREATED_AT, *_CHANGE_COLUMNS)
    add_kind("posts", POST, *post_columns)
    add_kind("revisions", POST, *revision_columns)
    add_kind("reposts", POST, user_id, _POST_ID, replace(created_at, required=True), *_CHANGE_COLUMNS, _FEEDMESH_ID)
    add_kind("pins", PIN, author_id, _POST_ID, _CREATED_AT, *_CHANGE_COLUMNS)
    for reaction in ACCOUNT_KINDS:
        vote_columns = [_POLL_OPTIONS] if reaction.is_poll_vote else []
        add_kind(reaction.transfer_name, COUNTER, user_id, _POST_ID, *vote_columns, created_at, *_CHANGE_COLUMNS)
    add_kind("read-markers", FANOUT, user_id, _READ_AT, _FEEDMESH_ID)
    add_kind("views", COUNTER, replace(_POST_ID, aliases=(*_POST_ID.aliases, "id")), _VIEW_COUNT)
    return kinds


def _get_row_kind(name: str) -> RowKind.ValueType:
    for reaction in ACCOUNT_KINDS:
        if reaction.transfer_name == name:
            return reaction.row_kind
    return RowKind.Value(f"ROW_KIND_{name.upper().replace('-', '_')}")


def _build_profile_columns(options: ImportOptions, user_id: Column) -> list[Column]:
    def build_profile_column(name: str, parse: Callable[[str], object], aliases: str = "") -> Column:
        return _build_column(name, parse, "profile.", aliases, positional=True)

    external_id = build_profile_column("external_id", values.parse_external_id)
    if options.external_ids:
        aliases = ("user_id", *user_id.aliases)
        id_column = replace(external_id, parse=values.parse_reference, aliases=aliases, required=True)
    else:
        id_column = replace(user_id, missing_hint="generate ids with --external-ids")
    return [
        id_column,
        build_profile_column("username", values.parse_label, "handle screen_name login"),
        build_profile_column("display_name", values.parse_label, "name full_name nickname"),
        build_profile_column("avatar_url", values.parse_label, "avatar"),
        *([] if options.external_ids else [external_id]),
        build_profile_column("private", values.parse_bool, "is_private protected is_protected locked"),
        build_profile_column("bio", values.parse_text, "description"),
        _build_column("suspended", values.parse_bool, "hidden", "is_suspended banned is_banned"),
        _MODERATION,
        _build_column("source_version", _parse_int64),
        *_CHANGE_COLUMNS,
    ]


def _build_post_columns(options: ImportOptions, parse_account: Callable[[str], object]) -> list[Column]:
    def parse_optional_account(cell: str) -> object:
        return None if values.is_null(cell) else parse_account(cell)

    parse_reply_author = values.parse_external_id if options.external_ids else parse_optional_account
    visibility_hint = "set the visibility of every post with --visibility"
    return [
        replace(_CREATED_AT, parse=timestamps.parse_timestamp, required=True, positional=True),
        _build_column("text", values.parse_text, "post.", "content body", required=True),
        _build_column(
            "visibility",
            values.parse_visibility,
            "post.",
            required=not options.visibility,
            positional=True,
            missing_hint=visibility_hint,
        ),
        _build_column("external_id", values.parse_external_id, "post.", "id post_id", positional=True),
        _build_column(
            "reply_to_id", values.parse_optional_reference, "post_reference", "reply_to in_reply_to_id parent_id"
        ),
        _build_column("quote_of_id", values.parse_optional_reference, "quote_reference", "quote_of quote_id quoted_id"),
        replace(_LIST_ID, parse=values.parse_optional_list_id, required=False, positional=False),
        *(_build_column(name, values.parse_label, "post.") for name in ("title", "type", "channel", "language")),
        _build_column("reply_policy", partial(values.parse_enum, ReplyPolicy, "REPLY_POLICY_"), "post."),
        _build_column("quote_policy", partial(values.parse_enum, QuotePolicy, "QUOTE_POLICY_"), "post."),
        _build_column(
            "mentions",
            partial(nested_values.parse_mentions, values.JSON_PARSERS.get(parse_account, parse_account)),
            "post.",
            nested=True,
        ),
        *(
            _build_column(name, partial(nested_values.parse_post_field, name), "post.", nested=True)
            for name in ("media", "poll", "card", "location", "attributes")
        ),
        _EXPIRES_AT,
        _build_column("edited_at", timestamps.parse_optional_timestamp, "edited_us"),
        _build_column("revision", partial(values.parse_count, 2**31 - 1)),
        _build_column("taken_down", values.parse_bool, "hidden", "is_taken_down"),
        _MODERATION,
        *_CHANGE_COLUMNS,
        _FEEDMESH_ID,
        _build_column("inherits_audience", values.parse_bool),
        _build_column("reply_to_author_id", parse_reply_author, "target_id"),
    ]


KINDS = build_kinds(ImportOptions())
