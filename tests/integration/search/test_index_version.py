"""An index of an earlier format is rebuilt, and serves no search until then."""

import json
from contextlib import AsyncExitStack

import pytest

from feedmesh.search.store.engine import IndexUnavailableError, PhraseClause
from feedmesh.search.store.tantivy_engine import TantivyEngine
from tests.integration.search.conftest import OPENSEARCH

TIERS = [PhraseClause("text", ["word"])]


async def build_index(search_engine):
    state = (await search_engine.open_index())._replace(built=True)
    await search_engine.write_documents("post_id", {1: {"post_id": 1, "text": "word"}})
    await search_engine.save_state(state)
    assert len(await search_engine.find_documents(TIERS, ["post_id"], 10)) == 1
    return state


async def assert_rebuild_required(search_engine):
    for _ in ("before open", "after open"):
        with pytest.raises(IndexUnavailableError):
            await search_engine.find_documents(TIERS, ["post_id"], 10)
        assert not (await search_engine.open_index()).built
    state = await build_index(search_engine)
    assert await search_engine.open_index() == state


async def test_tantivy_index_without_a_version_is_rebuilt(tmp_path):
    previous = TantivyEngine(tmp_path)
    state = await build_index(previous)
    await previous.close()
    (tmp_path / "state.json").write_text(json.dumps([previous.consumer_name, *state[:4]]))

    current = TantivyEngine(tmp_path)
    await assert_rebuild_required(current)
    await current.close()
    assert await TantivyEngine(tmp_path).find_documents(TIERS, ["post_id"], 10)


if OPENSEARCH:

    async def test_opensearch_index_without_a_version_is_rebuilt(engine):
        from opensearchpy import AsyncOpenSearch

        from feedmesh.search.store.opensearch_engine import OpenSearchEngine

        async with AsyncOpenSearch(engine.url) as client, AsyncExitStack() as cleanup:
            search_engine = OpenSearchEngine(engine.url, "versioned")
            cleanup.push_async_callback(search_engine.close)
            previous_state = (await build_index(search_engine))._asdict()
            del previous_state["version"]
            await client.index(index="versioned", id="state", body=previous_state, refresh=True)
            await assert_rebuild_required(search_engine)
