"""One line for each event, as JSON or for a person. Keys and users' texts never reach a log."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

from handful.service.platform.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
JSON = json.JSONEncoder(default=str)


class Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {name: x for name, x in vars(record).items() if name not in STANDARD_FIELDS}
        if current := request_id.get():
            fields["request_id"] = current
        if record.exc_info and record.exc_info[1]:
            fields["exception"] = places_of(record.exc_info[1])
        level, message = record.levelname.lower(), record.getMessage().strip()
        if self._as_json:
            head = {"time": time, "level": level, "logger": record.name, "message": message}
            return JSON.encode(head | fields)
        pairs = (f"{name}={JSON.encode(value)}" for name, value in fields.items())
        return " ".join([time[11:19], level, message, *pairs])


def configure_logs(settings: Settings) -> None:
    chosen = settings.log_format
    handler = logging.StreamHandler()
    handler.setFormatter(
        Formatter(as_json=chosen == "json" or (chosen == "auto" and not sys.stderr.isatty()))
    )
    # Other libraries stay at WARNING: below it they report URLs, statements and task arguments.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("handful").setLevel(settings.log_level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes bad input.
    logging.captureWarnings(capture=True)


def places_of(error: BaseException) -> list[str]:
    """Each error's type and frames. Their messages are left out, since they may quote input."""
    places: list[str] = []
    seen = set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen:
        seen.add(id(current))
        frames = traceback.extract_tb(current.__traceback__)
        places += [type(current).__qualname__]
        places += [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        current = current.__cause__ or current.__context__
    return places
