"""Formats the WHERE conditions that the notification queries share."""

from collections.abc import Iterable


def format_group_condition(viewer_id: int, kind: int, post_id: int) -> str:
    return f"viewer_id = {viewer_id} AND kind = {kind} AND post_id = {post_id}"


def format_disjunction(conditions: Iterable[str]) -> str:
    return f"(({') OR ('.join(conditions)}))"
