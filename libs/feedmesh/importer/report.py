"""Counts the outcomes of an import's rows, in constant memory."""

from collections import Counter
from collections.abc import Callable, Iterable

from feedmesh.importer.errors import RejectedRow

MAX_MESSAGES_PER_CAUSE = 10
_SELF_FOLLOW_CAUSE = "self follow"


class ImportReport:
    """Passes the first `max_messages_per_cause` rejected rows of each cause to `show_message`; None passes all."""

    def __init__(
        self, show_message: Callable[[str], None], *, max_messages_per_cause: int | None = MAX_MESSAGES_PER_CAUSE
    ) -> None:
        self._show_message = show_message
        self._max_messages_per_cause = max_messages_per_cause
        self._counts_by_cause: Counter[str] = Counter()
        self.row_count = 0
        self.imported_count = 0
        self.superseded_count = 0
        self.restricted_author_count = 0

    def add_rejected_rows(self, rejected_rows: Iterable[RejectedRow]) -> None:
        for line_number, cause, detail in sorted(rejected_rows):
            self._counts_by_cause[cause] += 1
            if self._max_messages_per_cause is None or self._counts_by_cause[cause] <= self._max_messages_per_cause:
                self._show_message(f"line {line_number}: {cause}" + (f": {detail}" if detail else ""))

    @property
    def has_failed(self) -> bool:
        """Whether any row other than a self-follow was rejected. Public graph data sets contain many self-follows."""
        return any(cause != _SELF_FOLLOW_CAUSE for cause in self._counts_by_cause)

    def format_summary(self) -> list[str]:
        rejected_count = self._counts_by_cause.total()
        counts = {
            "Rows read": self.row_count,
            "Imported": self.imported_count,
            "Already there": self.row_count - self.imported_count - self.superseded_count - rejected_count,
            "Left out": rejected_count,
        }
        lines = [" ".join(f"{label}: {count:,}." for label, count in counts.items())]
        if self.superseded_count:
            lines[0] += f" Not newer than what is stored: {self.superseded_count:,}."
        lines += [f"{count:>11,}  {cause}" for cause, count in self._counts_by_cause.most_common()]
        limit = self._max_messages_per_cause
        if limit is not None and any(count > limit for count in self._counts_by_cause.values()):
            lines.append(f"The first {limit} of each cause are shown; --all-problems shows every one.")
        if self.restricted_author_count:
            lines.append(
                f"Authors made private, because no profile row states their privacy: {self.restricted_author_count:,}."
                " `feedmesh import profiles` sets their privacy; --visibility public keeps authors public."
            )
        return lines
