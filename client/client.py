"""The two clients. A new method is a coroutine in one of the `Calls`, and a line in `Client`."""

from typing import Self

from .blocking import blocking, iterating
from .calls import Calls
from .classifiers import ClassifierCalls
from .definitions import DefinitionCalls
from .erasures import ErasureCalls
from .monitoring import MonitoringCalls
from .questions import QuestionCalls
from .saved import SavedCalls
from .server import ServerCalls
from .several import SeveralCalls
from .teachers import TeacherCalls
from .team import TeamCalls
from .texts import TextCalls
from .transport import AsyncTransport, BlockingTransport
from .versions import VersionCalls


class AllCalls(
    SeveralCalls,
    TextCalls,
    MonitoringCalls,
    VersionCalls,
    QuestionCalls,
    TeacherCalls,
    ErasureCalls,
    SavedCalls,
    ServerCalls,
    TeamCalls,
    DefinitionCalls,
):
    pass


class AsyncClient(AllCalls):
    """`Client` for asyncio. Use it in an `async with` block, or await `close`.

    The tasks of one event loop may share one. Cancelling a call leaves its build running.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        super().__init__(AsyncTransport(url, key, timeout, retries))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Client:
    """Use it in a `with` block, or call `close`. Threads may share one.

    A change returns once its new version is ready. `timeout` bounds each request, not that wait.
    Its `watch` is shown the job's progress meanwhile.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 3,
    ) -> None:
        self._calls = AllCalls(BlockingTransport(url, key, timeout, retries))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = blocking(Calls.close)
    show = blocking(Calls.show)
    job = blocking(Calls.job)
    cancel = blocking(Calls.cancel)

    create = blocking(ClassifierCalls.create)
    dry_run = blocking(ClassifierCalls.dry_run)
    predict = blocking(ClassifierCalls.predict)
    predict_frame = blocking(ClassifierCalls.predict_frame)
    classifiers = iterating(ClassifierCalls.classifiers)
    update = blocking(ClassifierCalls.update)
    rebuild = blocking(ClassifierCalls.rebuild)
    wait = blocking(ClassifierCalls.wait)
    delete = blocking(ClassifierCalls.delete)
    examples = iterating(ClassifierCalls.examples)
    add_examples = blocking(ClassifierCalls.add_examples)
    relabel = blocking(ClassifierCalls.relabel)
    remove_example = blocking(ClassifierCalls.remove_example)
    add_label = blocking(ClassifierCalls.add_label)
    change_label = blocking(ClassifierCalls.change_label)
    remove_label = blocking(ClassifierCalls.remove_label)
    suggest = blocking(ClassifierCalls.suggest)
    label_file = blocking(ClassifierCalls.label_file)
    export = blocking(ClassifierCalls.export)
    export_examples = blocking(DefinitionCalls.export_examples)
    apply = blocking(DefinitionCalls.apply)

    create_several = blocking(SeveralCalls.create_several)
    predict_several = blocking(SeveralCalls.predict_several)

    add_texts = blocking(TextCalls.add_texts)
    texts = iterating(TextCalls.texts)
    label_texts = blocking(TextCalls.label_texts)
    remove_texts = blocking(TextCalls.remove_texts)
    download_texts = blocking(TextCalls.download_texts)
    store_passages = blocking(TextCalls.store_passages)
    counts = blocking(TextCalls.counts)
    count_file = blocking(TextCalls.count_file)
    topics = blocking(TextCalls.topics)
    missing_topics = blocking(TextCalls.missing_topics)

    predictions = iterating(MonitoringCalls.predictions)
    erase_predictions = blocking(MonitoringCalls.erase_predictions)
    store_logged_texts = blocking(MonitoringCalls.store_logged_texts)
    review = blocking(MonitoringCalls.review)
    feedback = blocking(MonitoringCalls.feedback)
    stats = blocking(MonitoringCalls.stats)

    report = blocking(VersionCalls.report)
    cross_validate = blocking(VersionCalls.cross_validate)
    dismiss_suspect = blocking(VersionCalls.dismiss_suspect)
    evaluate = blocking(VersionCalls.evaluate)
    mistakes = iterating(VersionCalls.mistakes)
    store_test_set = blocking(VersionCalls.store_test_set)
    test_set = blocking(VersionCalls.test_set)
    test_examples = iterating(VersionCalls.test_examples)
    delete_test_set = blocking(VersionCalls.delete_test_set)
    versions = blocking(VersionCalls.versions)
    keep = blocking(VersionCalls.keep)
    promote = blocking(VersionCalls.promote)
    compare = blocking(VersionCalls.compare)

    ask = blocking(QuestionCalls.ask)
    list_questions = blocking(QuestionCalls.list_questions)
    questions = iterating(QuestionCalls.questions)
    forget_question = blocking(QuestionCalls.forget_question)
    learn_question = blocking(QuestionCalls.learn_question)

    teach = blocking(TeacherCalls.teach)
    teacher = blocking(TeacherCalls.teacher)
    remove_teachers_examples = blocking(TeacherCalls.remove_teachers_examples)

    audit = iterating(TeamCalls.audit)
    jobs = iterating(TeamCalls.jobs)
    erase = blocking(ErasureCalls.erase)

    caller = blocking(ServerCalls.caller)
    models = blocking(ServerCalls.models)
    preview = blocking(ServerCalls.preview)
    metrics = blocking(ServerCalls.metrics)
    is_alive = blocking(ServerCalls.is_alive)
    is_ready = blocking(ServerCalls.is_ready)

    send = blocking(SavedCalls.send)
    fetch = blocking(SavedCalls.fetch)
