"""A client that retries each call until it gets a response, so that the outcome of every write is known."""

import asyncio
import time
from collections import Counter
from types import SimpleNamespace
from unittest.mock import ANY

from grpc import StatusCode

from feedmesh.core.errors import ServiceError
from feedmesh.v1.profile_pb2 import CreateProfileRequest
from tests.harness.deployment import Deployment, generate_user_id
from tests.harness.waiting import TRANSIENT_CODES

# Seconds per attempt. Some faults exceed the first timeout, which leaves that attempt's outcome unknown. The later
# timeouts are longer to allow for a slow machine.
_TIMEOUTS = (1, 2, 2, 4, 8)
_RETRY_TIMEOUT_SECONDS = 180
RETRYABLE_CODES = {*TRANSIENT_CODES, StatusCode.CANCELLED, StatusCode.RESOURCE_EXHAUSTED}
_READS = ("Get", "BatchGet", "List", "Refresh", "Explain", "Search")


class RetryingDeployment(Deployment):
    def __init__(self, stack, mesh, env):
        super().__init__(stack, mesh, env)
        self.stats = Counter()
        # Whether to retry a degraded response, whose counters could not be compared.
        self.retries_degraded = False

    async def call(self, request, **options):
        name = request.DESCRIPTOR.name
        kind = "reads" if name.startswith(_READS) else "writes"
        if isinstance(request, CreateProfileRequest):
            request.user_id = request.user_id or generate_user_id()
        deadline, failure_count = time.monotonic() + _RETRY_TIMEOUT_SECONDS, 0
        while True:
            try:
                response = await super().call(request, _TIMEOUTS[min(failure_count, len(_TIMEOUTS) - 1)], **options)
            except ServiceError as error:
                if error.code not in RETRYABLE_CODES:
                    self.stats[f"refused {kind}"] += 1
                    raise
                last_error = error.message
            else:
                if not getattr(response, "degraded", None):
                    break
                if not self.retries_degraded:
                    self.stats["degraded reads"] += 1
                    break
                last_error = "degraded"
            assert time.monotonic() < deadline, (
                f"{name} has no successful response after {_RETRY_TIMEOUT_SECONDS} s: {last_error}"
            )
            failure_count += 1
            await asyncio.sleep(0.05)
        self.stats[kind] += 1
        self.stats[f"repeated {kind}"] += bool(failure_count)
        if failure_count and hasattr(response, "imported"):
            # An import counts only new rows, and an attempt that timed out may already have stored them.
            return SimpleNamespace(imported=ANY, refusals=response.refusals)
        return response
