"""The OpenSearch implementation of SearchEngine. All replicas share one index."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from opensearchpy import AsyncOpenSearch, ConflictError, NotFoundError, RequestError, TransportError

from feedmesh.core.errors import UnavailableError
from feedmesh.search.store import engine
from feedmesh.search.store.engine import (
    INDEX_VERSION,
    Clause,
    Document,
    DocumentMatch,
    IndexState,
    IndexUnavailableError,
)

_STATE_DOCUMENT_ID = "state"
_MAPPINGS = {
    "dynamic": False,
    "properties": {
        **{field: {"type": "text", "analyzer": "whitespace", "norms": False} for field in engine.TEXT_FIELDS},
        **{field: {"type": "long"} for field in engine.INTEGER_FIELDS},
        "built": {"type": "boolean"},
    },
}


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except NotFoundError as error:
        raise IndexUnavailableError from error
    except TransportError as error:
        raise UnavailableError(f"OpenSearch ({type(error).__name__})") from error


class OpenSearchEngine:
    """Writes through `alias`, so that a write after a deletion cannot auto-create an index without mappings."""

    is_shared = True

    def __init__(self, url: str, alias: str) -> None:
        self._client = AsyncOpenSearch(url, timeout=30, max_retries=1)
        self._alias = alias
        self.consumer_name = f"search-{alias}"

    async def open_index(self) -> IndexState:
        with _translate_errors():
            # Another replica may create the index or write its state first.
            try:
                stored = await self._client.get(index=self._alias, id=_STATE_DOCUMENT_ID)
            except NotFoundError:
                with suppress(RequestError):
                    body = {"mappings": _MAPPINGS, "aliases": {self._alias: {}}}
                    await self._client.indices.create(index=f"{self._alias}-1", body=body)
                conditions = {"op_type": "create"}
            else:
                if _has_current_version(stored):
                    return IndexState(**stored["_source"])
                conditions = {"if_seq_no": stored["_seq_no"], "if_primary_term": stored["_primary_term"]}
            with suppress(ConflictError):
                await self._put_state(IndexState(secrets.token_hex(8), version=INDEX_VERSION), **conditions)
            return IndexState(**(await self._client.get(index=self._alias, id=_STATE_DOCUMENT_ID))["_source"])

    async def save_state(self, state: IndexState) -> None:
        with _translate_errors():
            stored = await self._client.get(index=self._alias, id=_STATE_DOCUMENT_ID)
            if stored["_source"]["nonce"] != state.nonce:
                raise IndexUnavailableError
            state = state._replace(built=state.built or stored["_source"]["built"])
            await self._put_state(state, if_seq_no=stored["_seq_no"], if_primary_term=stored["_primary_term"])

    async def write_documents(self, key_field: str, documents: Mapping[int, Document | None]) -> None:
        lines: list[Any] = []
        for document_id, document in documents.items():
            target = {"_id": f"{key_field}:{document_id}"}
            lines += [{"index": target}, document] if document else [{"delete": target}]
        with _translate_errors():
            response = await self._client.bulk(body=lines, index=self._alias, refresh=True, require_alias=True)
        if response["errors"]:
            raise UnavailableError("OpenSearch, which rejected a write")

    async def find_documents(
        self,
        tiers: Sequence[Clause],
        sort_fields: Sequence[str],
        limit: int,
        extra_fields: Sequence[str] = (),
        require_built: bool = True,
    ) -> list[DocumentMatch]:
        options = {
            "size": limit,
            "sort": [{field: "desc"} for field in sort_fields],
            "_source": [*sort_fields, *extra_fields],
        }
        searches = [{"query": _build_query(clause), "track_total_hits": False, **options} for clause in tiers]
        searches.append({"query": {"term": {"built": True}}, "_source": ["version"]})
        # The body alternates an empty header with each search.
        lines = [line for search in searches for line in ({}, search)]
        with _translate_errors():
            response = await self._client.msearch(body=lines, index=self._alias)
        *tier_results, state_result = response["responses"]
        if any(
            "error" in result or result["timed_out"] or result["_shards"]["failed"] for result in response["responses"]
        ):
            if state_result.get("status") == 404:
                raise IndexUnavailableError
            raise UnavailableError("some shards of OpenSearch")
        if require_built and not any(map(_has_current_version, state_result["hits"]["hits"])):
            raise IndexUnavailableError
        defaults = dict.fromkeys(extra_fields, 0)
        matches = (
            DocumentMatch(tier_index, defaults | hit["_source"])
            for tier_index, result in enumerate(tier_results)
            for hit in result["hits"]["hits"]
        )
        return list(matches)[:limit]

    async def close(self) -> None:
        await self._client.close()

    async def _put_state(self, state: IndexState, **conditions: Any) -> None:
        await self._client.index(
            index=self._alias,
            id=_STATE_DOCUMENT_ID,
            body=state._asdict(),
            refresh=True,
            require_alias=True,
            **conditions,
        )


def _has_current_version(state_document: Mapping[str, Any]) -> bool:
    return bool(state_document.get("_source", {}).get("version") == INDEX_VERSION)


def _build_query(clause: Clause) -> dict[str, Any]:
    match clause:
        case engine.PhraseClause(field, words):
            return {"match_phrase": {field: " ".join(words)}}
        case engine.TermSetClause(field, values):
            return {"terms": {field: list(values)}}
        case engine.RangeClause(field, min_value, max_value):
            return {"range": {field: {"gte": min_value, "lte": max_value}}}
        case engine.OrClause(clauses):
            return {"bool": {"should": list(map(_build_query, clauses)), "minimum_should_match": 1}}
        case engine.AndClause(clauses, excluded):
            return {"bool": {"filter": list(map(_build_query, clauses)), "must_not": list(map(_build_query, excluded))}}
