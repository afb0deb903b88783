"""List a tenant's repeated questions, and make one a classifier."""

from dataclasses import dataclass

from sqlalchemy import delete, exists, select

from handful.core.reader.questions import QUESTION
from handful.service.access import TenantRow
from handful.service.classifiers import ClassifierReply, ClassifierRow, Target
from handful.service.definitions import (
    ClassifierChange,
    ClassifierChanges,
    Definition,
    Definitions,
    ParsedDefinition,
)
from handful.service.platform.codes import ErrorCode
from handful.service.platform.database import audit
from handful.service.platform.database.transactions import Database, insert_if_absent
from handful.service.platform.errors import NotFoundError
from handful.service.questions.schemas import NewLearner, QuestionPage, RepeatedQuestion
from handful.service.questions.tables import AskedQuestion, QuestionList


@dataclass(frozen=True)
class RepeatedQuestions:
    database: Database
    definitions: Definitions
    changes: ClassifierChanges

    def page(self, tenant: str, start: int, limit: int) -> QuestionPage:
        """Without those that a classifier has."""
        learned = exists().where(
            ClassifierRow.tenant == tenant, ClassifierRow.question_digest == AskedQuestion.digest
        )
        query = select(AskedQuestion).filter_by(tenant=tenant)
        query = query.where(AskedQuestion.question.is_not(None), ~learned)
        query = query.order_by(AskedQuestion.count.desc(), AskedQuestion.digest)
        with self.database.read() as session:
            rows = session.scalars(query.offset(start).limit(limit + 1)).all()
            listed = session.get(QuestionList, tenant) is not None
        items = [
            RepeatedQuestion(
                id=x.digest,
                question=QUESTION.validate_python(x.question),
                count=x.count,
                first_asked=x.first_asked,
                last_asked=x.last_asked,
            )
            for x in rows[:limit]
        ]
        following = str(start + limit) if rows[limit:] else None
        return QuestionPage(listed=listed, items=items, next_cursor=following)

    def choose(self, tenant: str, *, listed: bool) -> None:
        with self.database.change(urgent=not listed) as session:
            if listed == (session.get(QuestionList, tenant) is None):
                audit.record(
                    session, tenant, "questions.changed", listed={"from": not listed, "to": listed}
                )
            else:
                audit.unchanged()
            if listed:
                insert_if_absent(session, TenantRow, name=tenant)
                insert_if_absent(session, QuestionList, tenant=tenant)
            else:
                session.execute(delete(QuestionList).filter_by(tenant=tenant))
        if not listed:
            self.database.empty_journal()

    def forget(self, tenant: str, digest: str) -> None:
        with self.database.write(urgent=True) as session:
            if (row := session.get(AskedQuestion, (tenant, digest))) is None:
                raise NotFoundError(ErrorCode.question_not_found())
            session.delete(row)
            audit.record(session, tenant, "questions.forgotten", questions=1)
        self.database.empty_journal()

    def learn(self, tenant: str, digest: str, new: NewLearner) -> ClassifierReply:
        """Its row stays until the classifier is whole, so that a failed request can be repeated."""
        with self.database.read() as session:
            if not ((row := session.get(AskedQuestion, (tenant, digest))) and row.question):
                raise NotFoundError(ErrorCode.question_not_found())
        target, body = (
            Target(tenant, new.name),
            Definition.model_validate({"question": row.question}),
        )
        reply = self.definitions.define(target, ParsedDefinition.of(body), "refuse").record
        if new.learn_from_traffic:
            reply = self.changes.change(target, ClassifierChange(learn_from_traffic=True))
        with self.database.write() as session:
            session.execute(delete(AskedQuestion).filter_by(tenant=tenant, digest=digest))
        return reply
