"""Erase the topics that a person's texts went into, whole, since their words derive from all."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from handful.service.classifiers import Eraser, Finding, Home, Search
from handful.service.jobs import FilePart, Job
from handful.service.uploads import unpack


def _find(search: Search) -> Iterator[Finding]:
    wanted = search.wanted
    for job in search.jobs(Job.kind == "topics"):
        groups, traces = job.details.get("groups", []), search.traces[job.classifier_id or ""]
        sample = select(FilePart.first_row, FilePart.rows).filter_by(job_id=job.id)
        rows = [row for _, part in search.rows(sample, 1) for row in unpack(part)]
        rows += [(x["id"], x["text"], x["text_pair"]) for y in groups for x in y["typical"]]
        if (
            (job.status != "cancelled" and (traces.texts or traces.logged))
            or any(wanted.found_in(text, pair, key) for key, text, pair in rows)
            or wanted.within([job.error, job.details.get("warnings"), [x["words"] for x in groups]])
        ):
            yield Finding("topics", 1, partial(Eraser.delete_result, job=job))


TOPICS = Home(("jobs", "file_parts"), _find)
