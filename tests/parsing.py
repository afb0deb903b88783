"""For the parser's process, which no monkeypatch reaches."""

from handful.service.uploads import batch_rows, parts


def parse_in_small_parts(source, **known):
    parts.ROWS, batch_rows.BLOCK = 3, 1000
    return batch_rows.parse_batch(source, **known)
