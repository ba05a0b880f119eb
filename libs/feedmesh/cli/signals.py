"""Converts termination signals to task cancellation."""

import asyncio
import signal
from collections.abc import Iterable


def cancel_on_signals(signal_numbers: Iterable[signal.Signals]) -> None:
    """Cancels the current task on the first signal in `signal_numbers`, so that its cleanup runs."""
    task = asyncio.current_task()
    assert task is not None

    def cancel_task() -> None:
        # A second signal must not interrupt the cleanup: `make` forwards a signal that the terminal also sent.
        if not task.cancelling():
            task.cancel()

    for signal_number in signal_numbers:
        asyncio.get_running_loop().add_signal_handler(signal_number, cancel_task)


def is_signal_ignored(signal_number: signal.Signals) -> bool:
    """Returns whether the handler of `signal_number` is SIG_IGN, as for SIGHUP under nohup."""
    return signal.getsignal(signal_number) == signal.SIG_IGN
