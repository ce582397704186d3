"""Log lines as JSON, each with the run that its thread works on."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

current_run: ContextVar[str | None] = ContextVar("current_run", default=None)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "run": current_run.get(),
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = record.exc_text or self.formatException(record.exc_info)
        return json.dumps(line)
