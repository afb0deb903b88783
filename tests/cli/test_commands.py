import socket
import subprocess
import sys

import pytest

from tests.deployments import CLASSIFIERS
from tests.runs import handful, write_config


def test_help_and_keys_do_not_import_torch():
    code = "import sys, handful.cli.main, handful.service.startup; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert "serve" in handful("--help").stdout


def test_help_groups_every_command_and_keeps_the_two_evaluations_apart():
    groups = {x.splitlines()[0].strip("─╮ "): x for x in handful("--help").stdout.split("╭")}
    assert "Commands" not in groups
    assert "│ evaluate-classifier " in groups["Test a classifier and its versions"]
    assert "│ evaluate " in groups["Train and study checkpoints (research)"]


def test_keys_are_created_listed_and_revoked(embedded):
    where = ("--data-dir", embedded.folder)
    [key] = handful("keys", "create", "--tenant", "acme", "--scope", "write", *where).stdout.split()
    header = {"Authorization": f"Bearer {key}"}
    assert embedded.replica().get(CLASSIFIERS, headers=header).status_code == 200
    listing = handful("keys", "list", *where).stdout
    key_id, tenant, scope = listing.splitlines()[1].split()[:3]
    assert (tenant, scope) == ("acme", "write")
    assert key not in listing
    handful("keys", "revoke", key_id, *where)
    assert embedded.replica().get(CLASSIFIERS, headers=header).status_code == 401
    assert "no such key" in handful("keys", "revoke", "typo", *where, status=1).stderr


def test_whoami_names_the_keys_tenant_and_scope(server):
    said = handful("whoami", "--url", server.url, HANDFUL_API_KEY=server.key).stdout
    assert said.startswith("Tenant acme, scope write, key ")


def test_without_keys_it_will_not_listen_beyond_loopback(tmp_path):
    refused = handful("serve", "--host", "0.0.0.0", cwd=tmp_path, status=1)
    assert "handful keys create" in refused.stderr


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = handful("serve", "--port", taken.getsockname()[1], cwd=tmp_path, status=1)
    assert "Choose another --host or --port" in refused.stderr


def test_with_no_network_and_no_cached_backbone_it_says_what_to_do(tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1", "HANDFUL_BACKBONE_DIR": ""}
    refused = handful("serve", "--port", 0, cwd=tmp_path, status=1, **offline)
    assert "hf download intfloat/e5-small-v2" in refused.stderr
    assert "HANDFUL_BACKBONE_DIR" in refused.stderr


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("MAX_INPUTS", "many", "max_inputs: Input should be a valid integer"),
        ("MODELS", "ours=folder", "must be JSON"),
        ("ADMIN_KEY", "hunter2", "at least 24"),
        ("DATABASE_URL", "mysql://u:hunter2@localhost/x", "must look like postgresql://"),
        ("REDIS_URL", "hunter2", "must start with redis://"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is_shown(tmp_path, name, value, words):
    refused = handful("migrate", cwd=tmp_path, status=1, **{f"HANDFUL_{name}": value})
    assert words in refused.stderr
    assert "hunter2" not in refused.stderr


def test_a_study_prints_its_table(tmp_path, backbone, tasks):
    config = write_config(tmp_path, backbone, tasks, {"leopard": {"updates": 1}})
    assert "| ν = 1 | " in handful("study", "nu", config, "--nu", 1).stdout
