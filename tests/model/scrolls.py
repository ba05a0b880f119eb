"""Checks what a feed page may and must contain while delivery lags and writes occur between pages.

When every entry is required and no write occurs, only the model's exact feed passes.
"""


class ScrollChecker:
    def __init__(self, request, get_entries, is_required):
        """`get_entries()` returns the model's current feed, including duplicates. `is_required(entry)` returns False
        if `entry` may be omitted.
        """
        self.request = request
        self.returned_entries = []
        # Entries that pagination was allowed to skip, and whose posts it had not returned.
        self.skipped_entries = set()
        self.ended = False
        self.get_entries = get_entries
        self._is_required = is_required
        self._previous_required = None

    def check_page(self, page):
        """Checks the next page, and returns its entries."""
        upper_bound = self.returned_entries[-1].sequence if self.returned_entries else float("inf")
        remaining = [entry for entry in self.get_entries() if entry.sequence < upper_bound]
        current_required = set(filter(self._is_required, remaining))
        # A page token may have advanced past an entry that was hidden or undelivered when the token was issued.
        required = current_required if self._previous_required is None else current_required & self._previous_required
        self._previous_required = current_required

        ids, start = [item.entry_id for item in page.items], len(self.returned_entries)
        previous_ids, remaining_ids = [e.id for e in self.returned_entries], [e.id for e in remaining]
        context = f"{self.request}returned {ids} after {previous_ids}; the model has {remaining_ids}"
        assert ids == [e.id for e in remaining if e.id in ids], (
            f"an entry is hidden, repeated or out of order\n{context}"
        )
        posts, unmatched_ids = {entry.post for entry in self.returned_entries}, ids[::-1]
        self.ended = not page.next_page_token
        for entry in remaining:
            if not unmatched_ids and not self.ended:
                break
            if unmatched_ids and entry.id == unmatched_ids[-1]:
                assert entry.post not in posts, f"{entry} repeats a post\n{context}"
                posts.add(entry.post)
                self.returned_entries.append(entry)
                unmatched_ids.pop()
            elif entry.post not in posts:
                assert entry not in required, f"{entry} is missing\n{context}"
                self.skipped_entries.add(entry)
        size = self.request.page_size
        assert len(ids) == size or (self.ended and len(ids) < size), f"the page is not full\n{context}"
        self.request.page_token = page.next_page_token
        return self.returned_entries[start:]
