from fastapi import Request, Response

from handful.service.classifiers import STILL_ADAPTING, Changing, Named, WhenBuilt
from handful.service.jobs import STILL_AT_WORK, JobReply, finished_or_accepted, when_done
from handful.service.platform.http.bodies import new_router
from handful.service.platform.http.dependencies import Calling, Provided, Wait
from handful.service.platform.quotas import in_thread
from handful.service.teachers.actions import Teaching
from handful.service.teachers.cascade import Cascade
from handful.service.teachers.schemas import RemovedAnswers, Teach, TeacherReport

router = new_router("/v1/classifiers/{name}", "teachers")


@router.post("/texts/teach", responses=STILL_AT_WORK)
async def teach_from_texts(
    teaching: Provided[Teaching],
    target: Named,
    request: Request,
    response: Response,
    body: Teach | None = None,
    wait: Wait = 60,
) -> JobReply:
    """Have the teacher label the stored texts that help most. A build follows."""
    started = await in_thread(teaching.teach, target, (body or Teach()).count)
    return finished_or_accepted(response, await when_done(request, started.id, wait))


@router.get("/teacher")
async def show_teacher(
    teaching: Provided[Teaching], cascade: Provided[Cascade], target: Named, caller: Calling
) -> TeacherReport:
    """Calls, tokens, the share answered locally, and disagreement with its bound."""
    await cascade.flush(await in_thread(teaching.id_of, target))
    report = await in_thread(teaching.report, target)
    if not caller.may("write"):
        report.people.items = []
    return report


@router.delete("/teacher/examples", responses=STILL_ADAPTING)
async def remove_teachers_examples(
    teaching: Provided[Teaching], cascade: Provided[Cascade], target: Changing, built: WhenBuilt
) -> RemovedAnswers:
    """Remove all that a teacher has answered. The cascade then starts over."""
    classifier, erased = await in_thread(teaching.forget, target)
    await cascade.flush(classifier.id)
    return RemovedAnswers(**dict(await built(classifier)), erased=erased)
