"""Queue, lease and run jobs. The features that queue them say what each kind does."""

from handful.service.jobs import job_files
from handful.service.jobs.actions import Jobs
from handful.service.jobs.attempt import Attempt
from handful.service.jobs.delivery import Deliver, Sender, consume
from handful.service.jobs.leases import AbandonedError, Claim, Leases, PausedError, Scheduling
from handful.service.jobs.schemas import JobId, JobReply
from handful.service.jobs.store import (
    OF_STORED_TEXTS,
    check_stored_results,
    describe_job,
    disown_old_jobs,
    erase_copies_of_texts,
    find_job,
    finish,
    queue,
    record_start,
    shared_jobs,
)
from handful.service.jobs.tables import WITH_RESULTS, FilePart, Job, JobKind, WorkbookBlock
from handful.service.jobs.waiting import STILL_AT_WORK, finished_or_accepted, located, when_done
from handful.service.jobs.worker import Runners, Worker
