"""The stages that turn a FeedRequest into a page. Each stage returns a value; executor.py connects them.

1. Source (sources.py): fetches an EntryIdBatch after the current position.
2. Hydration (feedmesh.feed.hydration): loads the posts, accounts and relationships of those entries.
3. Selection (selection.py): applies the visibility rule and returns SelectedItems.
4. Optional hydration: adds counters, the viewer's reactions and enrichments, which gives HydratedItems.
5. Ranking (ranking.py): reorders the items, in a ranked feed only.
6. Presentation (presentation.py): serialises the fields that the read mask names.

Stages 1 to 4 repeat, each time with a new PaginationState, until the page is full or the source ends.
"""
