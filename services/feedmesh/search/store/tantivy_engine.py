"""The embedded implementation of SearchEngine. Each replica has its own index."""

import asyncio
import secrets
import shutil
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import orjson
import tantivy
from tantivy import FieldType, Occur, Query

from feedmesh.search.store import engine
from feedmesh.search.store.engine import (
    INDEX_VERSION,
    Clause,
    Document,
    DocumentMatch,
    IndexState,
    IndexUnavailableError,
)

# A batch is committed well before this buffer fills, and the cost of each commit is proportional to its size.
_WRITER_BUFFER_BYTES = 16_000_000


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field in engine.TEXT_FIELDS:
        builder.add_text_field(field, tokenizer_name="whitespace")
    for field in engine.INTEGER_FIELDS:
        builder.add_integer_field(field, indexed=True, fast=True)
    return builder.build()


_SCHEMA = _build_schema()


class TantivyEngine:
    """A SearchEngine that stores each index in its own `index-{nonce}` subdirectory of `directory`.

    The threads of a discarded index therefore cannot write to its replacement.
    """

    is_shared = False

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._state_file = directory / "state.json"
        # Held by the thread that is modifying the index, which continues even if its caller is cancelled.
        self._write_lock = threading.Lock()
        self._index: tantivy.Index | None = None
        self._writer: tantivy.IndexWriter | None = None
        self._state = IndexState("")
        self.consumer_name = f"search-{secrets.token_hex(8)}"
        try:
            consumer_name, *state = orjson.loads(self._state_file.read_bytes())
            self._state = IndexState(*state)
            self._attach_index(tantivy.Index.open(str(self._get_index_path())))
            self.consumer_name = consumer_name
            # Attaching first detects another process's lock. `open_index` replaces a detached index.
            if self._state.version != INDEX_VERSION:
                self._index = self._writer = None
        except (OSError, ValueError, TypeError) as error:
            if "LockBusy" in str(error):
                raise BlockingIOError(f"another process is using the search index in {directory}") from None

    async def open_index(self) -> IndexState:
        if not self._is_intact():
            await asyncio.to_thread(self._create_index)
        return self._state

    async def save_state(self, state: IndexState) -> None:
        if not self._is_intact() or state.nonce != self._state.nonce:
            raise IndexUnavailableError
        self._write_state(state)

    async def write_documents(self, key_field: str, documents: Mapping[int, Document | None]) -> None:
        await asyncio.to_thread(self._commit_documents, key_field, documents)

    async def find_documents(
        self,
        tiers: Sequence[Clause],
        sort_fields: Sequence[str],
        limit: int,
        extra_fields: Sequence[str] = (),
        require_built: bool = True,
    ) -> list[DocumentMatch]:
        index = self._index
        if index is None or not self._is_intact() or (require_built and not self._state.built):
            raise IndexUnavailableError
        return await asyncio.to_thread(_search_tiers, index.searcher(), tiers, sort_fields, limit, extra_fields)

    async def close(self) -> None:
        self._index = self._writer = None

    def _get_index_path(self) -> Path:
        return self._directory / f"index-{self._state.nonce}"

    def _is_intact(self) -> bool:
        return self._index is not None and self._state_file.exists() and (self._get_index_path() / "meta.json").exists()

    def _attach_index(self, index: tantivy.Index) -> None:
        index.config_reader("manual")
        self._writer, self._index = index.writer(_WRITER_BUFFER_BYTES, 1), index

    def _create_index(self) -> None:
        with self._write_lock:
            if self._is_intact():
                return
            self._index = self._writer = None
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old_directory in self._directory.glob("index-" + "[0-9a-f]" * 16):
                shutil.rmtree(old_directory, ignore_errors=True)
            self._write_state(IndexState(secrets.token_hex(8), version=INDEX_VERSION))
            self._get_index_path().mkdir(mode=0o700)
            self._attach_index(tantivy.Index(_SCHEMA, str(self._get_index_path())))

    def _write_state(self, state: IndexState) -> None:
        temporary_file = self._state_file.with_suffix(".new")
        temporary_file.write_bytes(orjson.dumps([self.consumer_name, *state]))
        temporary_file.replace(self._state_file)
        self._state = state

    def _commit_documents(self, key_field: str, documents: Mapping[int, Document | None]) -> None:
        with self._write_lock:
            index, writer = self._index, self._writer
            if index is None or writer is None or not self._is_intact():
                raise IndexUnavailableError
            try:
                writer.delete_documents_by_query(Query.term_set_query(_SCHEMA, key_field, list(documents)))
                for document in filter(None, documents.values()):
                    writer.add_json(orjson.dumps(document).decode())
                writer.commit()
                index.reload()
            except ValueError as error:
                # Index files are missing or unwritable. The index is derived data, so it is discarded and rebuilt.
                self._index = self._writer = None
                with suppress(OSError):
                    self._state_file.unlink()
                raise IndexUnavailableError from error


def _search_tiers(
    searcher: tantivy.Searcher,
    tiers: Sequence[Clause],
    sort_fields: Sequence[str],
    limit: int,
    extra_fields: Sequence[str],
) -> list[DocumentMatch]:
    matches: list[DocumentMatch] = []
    field_names = [*sort_fields, *extra_fields]
    for tier_index, clause in enumerate(tiers):
        if len(matches) < limit and (
            addresses := _search_top_hits(searcher, _build_query(clause), sort_fields, limit - len(matches))
        ):
            rows = zip(*(searcher.fast_field_values(name, addresses) for name in field_names), strict=True)
            for row in sorted(([int(value or 0) for value in row] for row in rows), reverse=True):
                matches.append(DocumentMatch(tier_index, dict(zip(field_names, row, strict=True))))
    return matches


def _search_top_hits(
    searcher: tantivy.Searcher, query: Query, sort_fields: Sequence[str], limit: int
) -> list[tantivy.DocAddress]:
    hits = searcher.search(query, limit, count=False, order_by_field=sort_fields[0]).hits
    if len(sort_fields) == 1 or len(hits) < limit:
        return [address for _, address in hits]
    # Tantivy sorts by a single field, so a second search orders the hits that tie with the last one.
    untied_addresses = [address for value, address in hits if value != hits[-1][0]]
    tie_query = query.and_must_match(Query.term_query(_SCHEMA, sort_fields[0], hits[-1][0]))
    return untied_addresses + _search_top_hits(searcher, tie_query, sort_fields[1:], limit - len(untied_addresses))


def _build_query(clause: Clause) -> Query:
    match clause:
        case engine.PhraseClause(field, [word]):
            return Query.term_query(_SCHEMA, field, word, "basic")
        case engine.PhraseClause(field, words):
            return Query.phrase_query(_SCHEMA, field, list(words))
        case engine.TermSetClause(field, values) if len(values) == 1:
            return Query.term_query(_SCHEMA, field, min(values), "basic")
        case engine.TermSetClause(field, values):
            return Query.term_set_query(_SCHEMA, field, list(values))
        case engine.RangeClause(field, min_value, max_value):
            return Query.range_query(_SCHEMA, field, FieldType.Integer, min_value, max_value)
        case engine.OrClause(clauses):
            return Query.boolean_query([(Occur.Should, _build_query(child)) for child in clauses])
        case engine.AndClause(clauses, excluded):
            subqueries = [(Occur.Must, _build_query(child)) for child in clauses]
            return Query.boolean_query(subqueries + [(Occur.MustNot, _build_query(child)) for child in excluded])
