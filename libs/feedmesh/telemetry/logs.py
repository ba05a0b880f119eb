"""Logs one JSON object per line to standard error, including the warnings of libraries."""

import logging
import sys
import warnings

import pymysql
import structlog
from structlog.typing import EventDict, Processor

from feedmesh.telemetry import tracing
from feedmesh.telemetry.redaction import format_traceback, redact_credentials


def configure_logging(service: str) -> None:
    def add_context(_logger: object, _method: str, event: EventDict) -> EventDict:
        event["service"] = service
        if traceparent := tracing.get_traceparent():
            event["trace_id"] = traceparent.split("-")[1]
        return event

    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        add_context,
        structlog.processors.ExceptionRenderer(lambda exc_info: format_traceback(exc_info[1])),
        _redact_event,
    ]
    renderer = structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=processors))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    # MySQL warnings are suppressed because they contain the statement values that caused them.
    warnings.filterwarnings("ignore", category=pymysql.Warning)
    structlog.configure([*processors, renderer], logger_factory=structlog.WriteLoggerFactory(handler.stream))
    sys.excepthook = lambda _error_type, error, _traceback: structlog.get_logger().critical(
        "unhandled exception", exc_info=error
    )


def _redact_event(_logger: object, _method: str, event: EventDict) -> EventDict:
    if (record := event.get("_record")) and record.name == "asyncio":
        # The rest of an asyncio message contains the task or callback, with its arguments and exception message.
        event["event"] = event["event"].partition("\n")[0].partition("(")[0]
    return {key: redact_credentials(value) if isinstance(value, str) else value for key, value in event.items()}
