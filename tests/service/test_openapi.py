"""Schemathesis against a running server: no 5xx, and no answer off the schema."""

import subprocess

from tests.deployments import create, definition
from tests.servers import BIN

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)
# Generated names would only ever meet 404s, so most requests go to a classifier that exists.
CONFIG = """
[parameters]
"path.name" = "tickets"
"query.wait" = 0

[[operations]]
include-operation-id = "delete_classifier"
parameters = { "path.name" = "doomed" }

[[operations]]
include-operation-id = ["show_job", "cancel_job", "download_result", "count_result"]
parameters = { "path.id" = "JOB" }

[[operations]]
include-operation-id = ["relabel_example", "remove_example"]
parameters = { "path.name" = "edited", "path.id" = "first" }
"""


def test_generated_requests_find_no_fault(deployment, tmp_path):
    key, server = deployment.key(scope="admin"), deployment.serve()
    job = create(server.client, headers=key)["job"]
    create(server.client, definition("doomed"), headers=key)
    edited = definition("edited")
    edited["examples"][0]["id"] = "first"
    create(server.client, edited, headers=key)
    (tmp_path / "schemathesis.toml").write_text(CONFIG.replace("JOB", job))
    run = subprocess.run(
        [
            BIN / "schemathesis",
            "run",
            f"{server.url}/openapi.json",
            f"--header=Authorization: {key['Authorization']}",
            f"--checks={','.join(CHECKS)}",
            "--phases=examples,coverage,fuzzing",
            "--max-examples=12",
            "--seed=0",
            "--suppress-health-check=all",
            "--request-timeout=60",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert '"status": 422' in server.log
    assert '"level": "error"' not in server.log
