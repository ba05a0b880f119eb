"""Suspends and kills the processes of a test's stack."""

import asyncio
from contextlib import asynccontextmanager

import psutil

from tests.harness.waiting import wait_until


@asynccontextmanager
async def freeze_processes(stack, *names):
    """Suspends the named services or stores for the duration of the block. Their connections stay open."""
    processes = [psutil.Process(pid) for name in names for pid in stack.pids(name)]
    try:
        for process in processes:
            process.suspend()
        await wait_until(lambda: all(process.status() == psutil.STATUS_STOPPED for process in processes))
        yield
    finally:
        for process in processes:
            if process.is_running():
                process.resume()


@asynccontextmanager
async def kill_processes(stack, *names):
    """Kills the named services or stores. They stay down within the block, and are restarted when it exits."""
    pids = [pid for name in names for pid in stack.pids(name)]
    supervisor = psutil.Process(stack.process.pid)
    supervisor.suspend()
    try:
        await wait_until(lambda: supervisor.status() == psutil.STATUS_STOPPED)
        processes = [psutil.Process(pid) for pid in pids]
        for process in processes:
            process.kill()
        await wait_until(lambda: all(map(_is_dead, processes)))
        yield
    finally:
        supervisor.resume()
        for name in names:
            await asyncio.to_thread(stack.wait_restarted, name, pids)


def _is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
