import pytest

from handful.core.errors import InputError
from handful.service.access.keys import create_key
from handful.service.platform.http.bodies import new_router
from handful.service.platform.rules import RULES
from tests.deployments import Deployment, assert_problem
from tests.logged import URL, logged
from tests.teachers import Teacher
from tests.tour import SECRET, TEXTS, dump, follow, furnish, idle, keyed, routes_of

OPEN = {"home", "static_file", "swagger", "openapi", "liveness", "readiness"}
# Written out, so that a change to a rule must be made twice.
PREDICTS = {"predict", "predict_several", "classify_as_cohere", "classify_as_hugging_face"}
PREDICTS |= {"ask", "ask_as_system_one", "ask_as_decisions", "give_feedback", "show_caller"}
READS = {"list_classifiers", "show_classifier", "list_versions", "list_models", "show_caller"}
READS |= {"show_report", "show_statistics", "show_teacher", "compare_versions", "list_audit"}
READS |= {"count_texts", "count_result", "list_jobs", "show_job"}
LABELS = READS | {"suggest", "label_texts", "review", "give_feedback"}


@pytest.fixture(scope="module")
def team(tmp_path_factory, checkpoint):
    """A classifier with all that can quote a text, and a client whose own key may write."""
    with Deployment(tmp_path_factory.mktemp("team"), checkpoint) as deployment:
        teacher = deployment.enter_context(Teacher())
        client = keyed(deployment, teachers={"big": teacher.spec()})
        follow(client, furnish(client))
        client.deployment, client.teacher = deployment, teacher
        yield client


def test_every_route_has_a_rule_that_holds_for_every_scope(embedded):
    client = keyed(embedded)
    routes = routes_of(client)
    assert routes.keys() - OPEN == RULES.keys()
    allowed = {"predict": PREDICTS, "read": READS, "label": LABELS}
    allowed |= {"write": RULES.keys() - {"metrics"}, "admin": RULES.keys()}

    for scope, names in allowed.items():
        key, passed = embedded.key(scope=scope), set()
        for name in RULES:
            path = routes[name].path_format.format(name="tickets", number=1, id="x")
            for verb in routes[name].methods:
                if client.request(verb, path, headers=key).status_code != 403:
                    passed.add(name)
        assert passed == names, scope


def test_a_route_without_a_rule_refuses_even_an_admin(embedded):
    client, router = embedded.replica(), new_router("/v1", "new")
    router.get("/new")(lambda: "open")
    client.app.router.routes = [*router.routes]

    assert_problem(client.get("/v1/new", headers=embedded.key(scope="admin")), 403, "no rule")


@pytest.mark.parametrize("scope", ["read", "label"])
def test_figures_quote_no_text_change_nothing_and_call_no_teacher(team, scope):
    key, routes = team.deployment.key(scope=scope), routes_of(team)
    jobs = {x["kind"]: x["id"] for x in team.get("/v1/jobs").json()["items"]}
    ids, quoting = {"show_job": jobs["topics"], "count_result": jobs["batch"]}, set()
    team.get(f"{URL}/counts")  # Stored texts' predictions are a cache, which any reader may fill.
    idle(team)
    before, calls = dump(team.deployment.database), len(team.teacher.calls)

    for name in READS:
        path = routes[name].path_format.format(name="tickets", id=ids.get(name))
        query = {"a": 1} if name == "compare_versions" else {}
        assert SECRET not in team.get(path, params=query, headers=key).raise_for_status().text
        quoting |= {name} if SECRET in team.get(path, params=query).text else set()

    assert quoting >= {"show_report", "show_job", "show_teacher", "compare_versions"}
    assert (dump(team.deployment.database), len(team.teacher.calls)) == (before, calls)


def test_counts_do_not_list_a_column_of_values_that_all_differ(team):
    key = team.deployment.key(scope="read")
    [batch] = team.get("/v1/jobs", params={"kind": "batch"}).json()["items"]

    for path, column in ((f"{URL}/counts", "mail"), (f"/v1/jobs/{batch['id']}/counts", "text")):
        assert SECRET in team.get(path, params={"by": column}).text
        assert_problem(team.get(path, params={"by": column}, headers=key), 403, "of their own")
    assert len(team.get(f"{URL}/counts?by=Region", headers=key).json()["segments"]) == 2


def test_a_label_key_gets_nothing_more_through_its_routes_options(team):
    key, before = team.deployment.key(scope="label"), team.get(URL).json()
    open_one = next(x["id"] for x in logged(team) if not x["feedback"])
    feedback = {"prediction": open_one, "learn": True}
    refused = [
        ("suggestions", {"inputs": ["rain"]}, 403),
        ("suggestions", {"exclude": list(map(str, range(501)))}, 403),
        ("review", {"exclude": [open_one] * 501}, 403),
        ("texts/labels", {"texts": [{"id": TEXTS[1]["id"], "label": "new"}]}, 403),
        ("texts/labels", {"texts": [{"id": TEXTS[1]["id"], "undo": True, "overwrite": True}]}, 409),
        ("feedback", {"feedback": [feedback | {"label": "new"}]}, 403),
        ("feedback", {"feedback": [feedback | {"label": "crash", "source": "teacher"}]}, 403),
    ]

    for path, body, status in refused:
        assert_problem(team.post(f"{URL}/{path}", json=body, headers=key), status)
    assert team.get(URL).json() == before


def test_a_name_is_printable_and_short(embedded):
    for name in ("", " ana", "a\nb", "x" * 65):
        with pytest.raises(InputError, match="name"):
            create_key(embedded.database, "acme", "read", name=name)
    key = embedded.key(scope="label", name="Ana Müller")

    assert embedded.replica().get("/v1/caller", headers=key).json()["name"] == "Ana Müller"
