"""The compose files as `docker-compose config` reads them, run as local processes."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.deployments import CLASSIFIERS, answers, create
from tests.servers import Postgres, Process, Redis, free_port, program

ROOT = Path(__file__).parents[2]
TMPDIR = "/var/tmp/handful"
SECRETS = {
    "POSTGRES_PASSWORD": "any p@ss/word",
    "REDIS_PASSWORD": "0123abcd",
    "HANDFUL_ADMIN_KEY": "k" * 48,
}


def compose(environment, *overrides):
    files = [f"--file={ROOT / name}" for name in ("docker-compose.yml", *overrides)]
    binary = program("docker-compose", "conda-forge's docker-compose")
    command = [binary, f"--env-file={os.devnull}", *files, "config"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def services(environment=SECRETS, *overrides):
    result = compose(environment, *overrides)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = compose({name: value for name, value in SECRETS.items() if name != missing})
    assert result.returncode != 0
    assert missing in result.stderr


def test_only_the_api_is_published_and_all_that_stays_up_has_a_health_check():
    found = services()
    assert [name for name, service in found.items() if "ports" in service] == ["api"]
    assert [name for name, service in found.items() if "healthcheck" not in service] == ["migrate"]


def test_the_gpu_override_reaches_the_api_and_the_worker():
    found = services(SECRETS, "docker/compose.gpu.yml")
    for name in ("api", "worker"):
        assert found[name]["environment"]["HANDFUL_DEVICE"] == "cuda"
        assert "HANDFUL_DATABASE_URL" in found[name]["environment"]
        assert (
            found[name]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
        )


def test_the_cpu_override_reaches_the_one_build():
    found = services(SECRETS, "docker/compose.cpu.yml")
    [build] = [service["build"] for service in found.values() if "build" in service]
    assert (build["args"], build["dockerfile"]) == ({"TORCH": "cpu"}, "docker/Dockerfile")
    assert "\nARG TORCH\n" in (ROOT / build["dockerfile"]).read_text()


def test_the_image_is_not_run_as_root_and_is_given_every_package():
    assert re.findall(r"^USER (.+)", (ROOT / "docker/Dockerfile").read_text(), re.M) == ["10001"]
    packages = {marker.parent.name for marker in ROOT.glob("*/py.typed")}
    assert "core" in packages
    assert {f"!{name}" for name in packages} <= set((ROOT / ".dockerignore").read_text().split())


def test_uploads_wait_on_a_volume_that_only_the_container_and_its_user_have():
    dockerfile = (ROOT / "docker/Dockerfile").read_text()
    assert f" TMPDIR={TMPDIR} " in dockerfile
    owned = re.search(r"install --directory --owner handful --mode 700 (.+)", dockerfile)[1].split()
    found = services()
    for name in ("api", "worker"):
        volumes = {x["target"]: x for x in found[name]["volumes"]}
        assert volumes.keys() == set(owned)
        assert (volumes[TMPDIR]["type"], volumes[TMPDIR].get("source")) == ("volume", None)


def test_the_files_own_commands_and_environment_make_a_working_service(tmp_path, checkpoint):
    found = services(SECRETS | {"HANDFUL_MODELS": json.dumps({"default": str(checkpoint)})})
    with ExitStack() as stack:
        settings = found["postgres"]["environment"]
        postgres = Postgres(settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD"])
        stack.callback(postgres.remove)
        postgres.new_database(settings["POSTGRES_DB"])
        redis = Redis(*found["redis"]["command"][1:], password=SECRETS["REDIS_PASSWORD"])
        stack.callback(redis.stop)

        # Only addresses change: each container's port becomes a free one on loopback.
        ports = {
            "5432": postgres.port,
            "6379": redis.port,
            "8000": free_port(),
            "9100": free_port(),
        }

        def local(value):
            value = re.sub(r"(?<=@)(postgres|redis)(?=:)|^0\.0\.0\.0$", "127.0.0.1", value)
            return re.sub(rf"(?:^|(?<=:))({'|'.join(ports)})\b", lambda x: str(ports[x[1]]), value)

        def start(name, command):
            (volume := tmp_path / name).mkdir(exist_ok=True)
            environment = {key: local(x) for key, x in found[name].get("environment", {}).items()}
            words = [local(x).replace(TMPDIR, str(volume)).replace("$$", "$") for x in command]
            process = Process(words, environment | {"TMPDIR": str(volume)}, tmp_path)
            stack.callback(process.stop)
            return process

        def up(name):
            return start(name, found[name]["entrypoint"] + found[name]["command"])

        def healthy(name):
            return start(name, found[name]["healthcheck"]["test"][1:]).process.wait() == 0

        assert [healthy(name) for name in ("postgres", "redis", "api", "worker")] == [1, 1, 0, 0]
        assert up("migrate").process.wait() == 0
        leftovers = [tmp_path / name / "openpyxl.crashed" for name in ("api", "worker")]
        for file in leftovers:
            file.write_text("a customer's words")
        api, worker = up("api"), up("worker")
        api.says("serving on")
        worker.says("worker ready")
        assert not any(file.exists() for file in leftovers)
        assert healthy("api")
        assert healthy("worker")

        assert api.client.get(CLASSIFIERS).status_code == 401
        api.client.headers["Authorization"] = f"Bearer {SECRETS['HANDFUL_ADMIN_KEY']}"
        assert create(api.client)["status"] == "ready"
        assert [x["label"] for x in answers(api.client)] == ["refund", "crash"]
        worker.says('"outcome": "succeeded"')
        assert not any(secret in api.log + worker.log for secret in SECRETS.values())
