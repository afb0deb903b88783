"""An erasure reaches every home of a text, and no other tenant's."""

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from sqlalchemy import MetaData, update

from handful.core.data.tokens import Text
from handful.service.classifiers import ClassifierRow, StoredText, Target, find
from handful.service.definitions import removal
from handful.service.erasures import HOMES
from handful.service.examples import staging
from handful.service.jobs import job_files
from handful.service.monitoring import writer
from handful.service.platform.cache import tenant_owner
from handful.service.platform.errors import ConflictError
from handful.service.serving import Predictor
from handful.service.uploads import pack
from tests import spreadsheets
from tests.deployments import CLASSIFIERS, answers, assert_problem, create, definition, job_when
from tests.erasures import PERSON, THEIRS, codes, counts, erase, listed, plain, teach
from tests.homes import backup_holds, files_with, redis_holds, tables_with, tables_with_digest
from tests.logged import give, logged
from tests.promotions import URL, ok, rows, store, versions
from tests.questions import NOUL, ask, variant
from tests.servers import eventually
from tests.teachers import Teacher
from tests.unlabelled import clear_pile

WITHOUT_TEXTS = {
    *("alembic_version", "change_counter", "checkpoints", "keys", "tenants", "question_lists"),
    *(
        "cascades",
        "teacher_hours",
        "raised_alerts",
        "receipts",
        "reservations",
        "webhook_deliveries",
    ),
}
SURNAME = PERSON.split()[1]


def test_every_table_has_a_home_or_holds_nothing_of_a_text(embedded):
    tables = MetaData()
    with embedded.database.read() as session:
        tables.reflect(session.connection())
    assert tables.tables.keys() - WITHOUT_TEXTS == {x for home in HOMES for x in home.tables}


def finished(client, response):
    return job_when(client, response.raise_for_status().json()["id"], "succeeded")["id"]


def plant(client):
    """The person goes into every home. Returns the job of a file that does not hold them."""
    pile = clear_pile(6)
    taught = "".join(f"{x['text']},{x['label']},1\n" for x in definition()["examples"])
    file = f"text,label,seats\n{taught}{THEIRS},refund,{PERSON}\n"  # A warning quotes that cell.
    form = {"name": "records", "method": "prototype", "field_column": ["text", "seats:number"]}
    client.post(CLASSIFIERS, files={"file": file}, data=form).raise_for_status()
    plain(client)
    ok(client.patch(URL, json={"log": {"share": 1}}))
    teach(client)
    # An undo would bring back this label, with its description.
    teach(client, "golf w3", "golf")
    ok(client.patch(f"{URL}/labels", json={"label": "golf", "description": f"as {PERSON} said"}))
    texts = [
        {"id": "golf", "text": "golf w3"},
        {"id": "column", "text": "crash w2 w9 w8", "columns": {"From": PERSON}},
        {"id": "labelled", "text": f"invoice invoice w4 w5 w6. I am {PERSON}, and w7 w8 w9."},
        {"id": PERSON, "text": "invoice w7 w7"},
    ]
    ok(client.post(f"{URL}/texts", json={"texts": [*pile, *texts]}))
    verdicts = [{"id": x, "label": "invoice"} for x in ("labelled", "golf")]
    verdicts.append({"id": "column", "skip": True})
    ok(client.post(f"{URL}/texts/labels", json={"texts": verdicts}))
    ok(client.post(f"{URL}/suggestions", json={"inputs": [f"rain {PERSON}"], "count": 1}))
    store(
        client, [*rows(each=2), {"text": f"crash {PERSON}", "label": PERSON}, *rows(each=1, seed=2)]
    )

    ok(client.patch(URL, json={"teacher": {"name": "big"}}))
    [first, _] = answers(client, inputs=[f"crash w5 {PERSON}", {"text": "crash w6", "id": PERSON}])
    ok(client.patch(URL, json={"teacher": None}))
    give(client, {"prediction": first["id"], "label": "crash", "learn": True}).raise_for_status()

    passages = finished(client, client.post(f"{URL}/texts/batches", json={"passages": True}))
    ok(client.post(f"{plain(client, 'moods')}/texts/passages", json={"job": passages}))
    finished(client, client.post(f"{URL}/topics"))
    finished(client, client.post("/v1/topics", json={"texts": [*pile[:9], THEIRS], "count": 5}))
    book = openpyxl.Workbook()
    for text in ("text", "refund w1", "crash w2"):
        book.active.append([text])
    runs = CellRichText(PERSON[:6], TextBlock(InlineFont(b=True), PERSON[6:]), f" or {SURNAME}")
    book.create_sheet("Notes")["A1"] = runs
    ours = "text\nrefund w1\ncrash w2"
    for file, form in (
        (spreadsheets.saved(book), {"sheet": "Sheet"}),
        (f"text,from\nrefund w1 w2 w3,{PERSON}\n", {"text_column": "text"}),
        (f"For {PERSON}\n{ours}", {"header_row": 2}),
        (ours, {}),
    ):
        sent = client.post(f"{URL}/batches", files={"file": ("a.csv", file)}, data=form)
        clean = finished(client, sent)

    client.patch("/v1/questions", json={"listed": True}).raise_for_status()
    for _ in range(2):
        ask(client, variant(NOUL, f"{PERSON} asks:"))
    eventually(lambda: ok(client.get("/v1/questions"))["items"])
    # Its weights, and so the label's name, are now in any Redis.
    teach(client, "snow w1 snow", f"ask {PERSON}", url=f"{CLASSIFIERS}/moods", id="gone")
    answers(client, "moods")
    ok(client.delete(f"{CLASSIFIERS}/moods/examples/gone"))
    return clean


@pytest.mark.parametrize("kind", ["embedded", "scaled"])
def test_the_phrase_is_then_in_no_byte_of_a_backup_nor_in_redis(
    request, kind, reader, caplog, monkeypatch
):
    monkeypatch.setattr("handful.service.jobs.worker.SWEEP_SECONDS", 0.05)  # No queue wakes it.
    caplog.set_level("DEBUG", "handful")
    deployment = request.getfixturevalue(kind)
    teachers = {"big": deployment.enter_context(Teacher()).spec()}
    deployment.settings |= {"teachers": teachers}
    client, database = (
        deployment.replica(reader="auto", reader_model=str(reader)),
        deployment.database,
    )
    if redis := kind == "scaled" and request.getfixturevalue("redis"):
        deployment.worker()
    clean = plant(client)
    assert tables_with(database, SURNAME) == {
        *("classifiers", "former_labels", "labelled_texts", "texts", "undo_steps", "predictions"),
        *("jobs", "file_parts", "workbook_blocks", "asked_questions", "versions", "audit_entries"),
    }
    derived = {"examples", "teacher_answers", "versions", "suggested_texts", "texts", "skips"}
    texts = THEIRS, f"crash w5 {PERSON}", f"rain {PERSON}", "crash w2 w9 w8", "crash w6"
    assert tables_with_digest(database, *texts) >= derived
    assert backup_holds(deployment, PERSON)
    assert not redis or redis_holds(redis, PERSON)
    before = deployment.rows()

    preview = erase(client, dry_run=True)
    assert deployment.rows() == before
    assert {"kind": "examples", "classifier": "tickets", "text": THEIRS} in preview["matches"]
    job = erase(client)

    assert counts(job) == counts(preview) | {"versions": job["erased"]["versions"]}
    assert job["erased"].keys() == counts(job).keys()
    assert codes(job) == ["erasure_left_copies"]
    assert tables_with(database, SURNAME) == set()
    assert tables_with_digest(database, *texts) == set()
    assert not backup_holds(deployment, SURNAME)
    assert not redis or not redis_holds(redis, SURNAME)
    assert not files_with(deployment, SURNAME)
    assert SURNAME not in caplog.text

    ended, began = ok(client.get("/v1/audit", params={"action": "erasure"}))["items"]
    assert began["details"] == {"job": job["id"], "by_phrase": True, "ids": 0}
    assert ended["details"] == {
        "job": job["id"],
        "erased": job["erased"],
        "retired": job["retired"],
    }

    # All the rest is as it was.
    assert len(listed(client, "texts")) == len(clear_pile(6)) + 1
    assert len(listed(client, "texts", f"{CLASSIFIERS}/moods")) == len(clear_pile(6)) + 1
    assert len(listed(client, "examples")) == len(definition()["examples"]) + 1
    assert [x["text"] for x in listed(client, "test-set")] == [
        x["text"] for x in (*rows(each=2), *rows(each=1, seed=2))
    ]
    eventually(lambda: all(x["test"] for x in versions(client).values()))
    assert client.get(f"/v1/jobs/{clean}/result").text.count("\n") == 3
    assert answers(client, log=False)[0]["label"] == "refund"
    assert counts(erase(client)) == {}


def test_ids_lead_to_the_copies_that_were_made_but_not_to_others_words(embedded):
    client = embedded.replica(teachers={"big": embedded.enter_context(Teacher()).spec()})
    plain(client)
    own = definition()["examples"][0]["text"]
    ok(client.patch(URL, json={"log": {"share": 1}, "teacher": {"name": "big"}}))
    sent = {"C-1042": "crash w1 w9", "C-7": own, "C-8": "invoice w1 w9"}
    answers(client, inputs=[{"id": key, "text": text} for key, text in sent.items()])
    logged(client, 3)
    ok(client.post(f"{URL}/predictions/texts"))
    customers = {"a": ("C-1042", "rain w1"), "b": ("C-1042", "thanks"), "c": ("C-9", "thanks")}
    texts = [
        {"id": k, "text": x, "columns": {"Customer": who}} for k, (who, x) in customers.items()
    ]
    ok(client.post(f"{URL}/texts", json={"texts": texts}))
    verdicts = [{"id": key, "label": "refund"} for key in "ab"]
    ok(client.post(f"{URL}/texts/labels", json={"texts": verdicts}))

    erase(client, ids=["C-1042", "C-7"])

    assert [x["input_id"] for x in logged(client)] == ["C-8"]
    assert {x["text"] for x in listed(client, "texts")} == {"invoice w1 w9", "thanks"}
    left = {x["text"] for x in listed(client, "examples")}
    assert left == {x["text"] for x in definition()["examples"]} | {"invoice w1 w9", "thanks"}
    assert tables_with(embedded.database, "C-1042") == set()
    undone = client.post(f"{URL}/texts/labels", json={"texts": [{"id": "a", "undo": True}]})
    assert_problem(undone, 404, "no stored text")


def test_another_tenant_keeps_all_that_it_has(embedded):
    ours, theirs, client = embedded.key("acme"), embedded.key("other"), embedded.replica()
    body = definition(method="prototype", texts=[THEIRS])
    create(
        client,
        body | {"examples": [*body["examples"], {"text": THEIRS, "label": "refund"}]},
        headers=theirs,
    )
    before = embedded.rows()
    assert counts(erase(client, headers=ours)) == {}
    assert embedded.rows() == before | {"Job": before["Job"] + 1}
    assert counts(erase(client, headers=theirs)) == {"examples": 1, "texts": 1, "versions": 1}


def test_it_says_what_is_left_in_a_definition_and_finishes_once_that_is_changed(embedded):
    plain(client := embedded.replica(), descriptions={"refund": f"such as {PERSON} asked for"})
    first = erase(client)
    assert (counts(first), codes(first)[0]) == ({}, "erasure_left_definitions")
    ok(client.patch(f"{URL}/labels", json={"label": "refund", "description": None}))
    assert erase(client)["retired"] == {"tickets": [1]}
    assert tables_with(embedded.database, SURNAME) == set()


def test_an_entry_that_another_replica_has_yet_to_write_never_arrives(embedded, monkeypatch):
    client, other = embedded.replica(), embedded.replica()
    plain(client)
    ok(client.patch(URL, json={"log": {"share": 1}}))
    ok(other.get(URL))
    with monkeypatch.context() as outage:
        outage.setattr(writer.LogWriter, "_write", lambda _: False)
        answers(other, inputs=[THEIRS, {"text": "crash w1", "id": "C-7"}, "invoice w1"])
        erase(client, search=PERSON, ids=["C-7"])
    assert [x["text"] for x in logged(client, 1)] == ["invoice w1"]


def test_what_unfinished_requests_have_left_hidden_goes_too(deployment):
    client, database = deployment.replica(), deployment.database
    plain(client, texts=[THEIRS])
    plain(client, "deleted", texts=[THEIRS])
    with database.write() as session:
        removal.hide(session, find(session, Target("default", "deleted")))
        session.execute(update(StoredText).values(removed_in=0))
        session.execute(update(ClassifierRow).values(text_count=0))
    parts = [{"first_row": 0, "rows": pack([[THEIRS, None, [THEIRS], 1]])}]

    def upload():
        with (
            staging(database, "default", [Text(THEIRS)]),
            job_files.staging(database, "default", parts) as staged,
        ):
            erase(client)
            assert tables_with(database, SURNAME) == set()
            with database.write() as session:
                job_files.lock_staged(session, staged)

    with pytest.raises(ConflictError, match="An erasure has just matched this file"):
        upload()


def test_every_replica_forgets_what_it_had_cached_of_that_tenant(embedded, monkeypatch):
    monkeypatch.setattr("handful.service.wiring.LOOK_SECONDS", 0.05)
    key, stranger = embedded.key("acme"), embedded.key("other")
    client, other = embedded.replica(), embedded.replica()
    kept = create(client, definition(method="prototype"), headers=stranger)["id"]
    for each in (client, other):
        each.headers.update(key)
    plain(client)
    ours = teach(client)["id"]
    eventually(lambda: other.get(URL).is_success)
    answers(other, explain=True)
    answers(other, headers=stranger)
    ok(other.post("/v1/classify", json={"inputs": ["w1"], "examples": definition()["examples"]}))
    cache = other.service[Predictor]._versions._cache
    assert cache.owners() == {kept, ours, tenant_owner("acme")}
    erase(client)
    eventually(lambda: cache.owners() == {kept})


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "give `search`, or some `ids`"),
        ({"ids": []}, "give `search`, or some `ids`"),
        ({"ids": [" "]}, "ids[0]: is blank"),
        ({"search": " Al "}, "search: a phrase with under 4 letters"),
        ({"search": "", "dry_run": True}, "search: a phrase with under 4 letters"),
    ],
)
def test_a_request_that_names_nobody_is_refused(server, body, words):
    assert_problem(server.client.post("/v1/erasures", json=body), 422, words)
