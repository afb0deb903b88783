"""Follow the Dockerfile's steps without a container engine, and make a classifier with the result.

Each stage is a copy of a Debian folder from debootstrap, whose Python 3.11 stands in for the base
image's. Commands run with that folder as their root. It needs root, debootstrap and unshare.
"""

import argparse
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template

CHECKOUT = Path(__file__).resolve().parents[1]
BASE_IMAGE, DEBIAN = "python:3.11-slim", "bookworm"
PACKAGES = "ca-certificates,python3-venv,python-is-python3"
PATH = "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
# So that a stage reaches packages and models in the same way as this machine does.
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
HOST_FILES = ("/etc/hosts", "/etc/resolv.conf", CERTIFICATES)
HOST_VARIABLES = {"SSL_CERT_FILE": CERTIFICATES, "PIP_CERT": CERTIFICATES} | {
    name: value for name, value in os.environ.items() if re.match(r"HF_HUB_|(?i:\w+_proxy$)", name)
}


@dataclass
class Stage:
    root: Path
    environment: dict[str, str]
    workdir: str = "/"
    user: str = "0"
    cmd: list[str] = field(default_factory=list)

    def path(self, inside: str) -> Path:
        return self.root / Path(self.workdir, inside).relative_to("/")

    def copy_to(self, root: Path) -> "Stage":
        copy(self.root, root)
        return replace(self, root=root, environment=dict(self.environment))

    def command(self, words: Sequence[str], **variables: str) -> list[str]:
        """Its mounts and processes are in namespaces of their own, so they end when it does."""
        users = (line.split(":") for line in self.path("/etc/passwd").read_text().splitlines())
        _, _, uid, gid, _, home, _ = next(x for x in users if self.user in (x[0], x[2]))
        environment = {"HOME": home} | HOST_VARIABLES | self.environment | variables
        return [
            *("unshare", "--pid", "--kill-child", "--mount-proc"),
            *(f"--root={self.root}", f"--wd={self.workdir}"),
            # A change of user cancels --kill-child, unless the signal is asked for again.
            *("setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups", "--pdeathsig=KILL"),
            *("env", "-i", *map("=".join, environment.items()), *words),
        ]


def copy(source: Path, target: Path) -> None:
    """As COPY does, it merges a folder's content into the target."""
    (target if source.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", f"{source}/." if source.is_dir() else source, target], check=True)


def base_image(root: Path, wheels: Path | None) -> Stage:
    debootstrap = ["debootstrap", "--variant=minbase", f"--include={PACKAGES}", DEBIAN, str(root)]
    subprocess.run(["unshare", "--mount", *debootstrap], check=True)  # It mounts /proc and /sys.
    stage = Stage(root, {"PATH": PATH, "LANG": "C.UTF-8"})
    stage.path("/dev/shm").chmod(0o1777)
    for file in HOST_FILES:
        shutil.copyfile(file, stage.path(file))
    if wheels:
        shutil.copytree(wheels, stage.path("/wheels"))
        stage.environment |= {"PIP_FIND_LINKS": "/wheels", "UV_FIND_LINKS": "/wheels"}
    return stage


def build_context(root: Path) -> Stage:
    """.dockerignore excludes everything, lets in names with `!`, and excludes some with `**/`."""
    rules = (CHECKOUT / ".dockerignore").read_text().splitlines()
    for name in (rule[1:] for rule in rules if rule.startswith("!")):
        copy(CHECKOUT / name, root / name)
    for folder in [x for rule in rules if rule.startswith("**/") for x in root.glob(rule)]:
        shutil.rmtree(folder)
    return Stage(root, {})


def instructions() -> Iterator[tuple[str, str]]:
    for line in (CHECKOUT / "docker/Dockerfile").read_text().replace("\\\n", "").splitlines():
        if line and not line.startswith("#"):
            instruction, rest = line.split(maxsplit=1)
            yield instruction, rest


def build(folder: Path, base: Stage, given: dict[str, str]) -> Stage:
    stages, stage = {BASE_IMAGE: base, "context": build_context(folder / "context")}, base
    arguments: dict[str, str] = {}
    for number, (instruction, rest) in enumerate(instructions()):
        print(f"==> {instruction} {rest}", flush=True)
        match [instruction, *shlex.split(rest)]:
            case ["FROM", image, *alias]:
                stage, arguments = stages[image].copy_to(folder / f"stage-{number}"), {}
                stages |= dict.fromkeys(alias[1:], stage)
            case ["ARG", name]:
                arguments[name] = given.get(name, "")
            case ["ENV", *pairs]:
                expanded = [Template(pair).substitute(stage.environment) for pair in pairs]
                stage.environment |= dict(pair.split("=", 1) for pair in expanded)
            case ["WORKDIR", workdir]:
                stage.path(workdir).mkdir(parents=True, exist_ok=True)
                stage.workdir = workdir
            case ["COPY", *sources, target]:
                flag = sources.pop(0) if sources[0].startswith("--") else "--from=context"
                for source in sources:
                    copy(stages[flag.removeprefix("--from=")].path(source), stage.path(target))
            case ["RUN", *_]:
                subprocess.run(stage.command(["sh", "-c", rest], **arguments), check=True)
            case ["USER", user]:
                stage.user = user
            case ["CMD", *_]:
                stage.cmd = json.loads(rest)
            case ["EXPOSE", _]:
                pass
            case _:
                sys.exit(f"The replay cannot follow this {instruction}.")
    return stage


def check(image: Stage) -> None:
    """Start the image's command, on loopback, and use it as `docker exec` would."""
    key = secrets.token_hex(24)

    def run(*words: str, stdin: str = "", **variables: str) -> str:
        command = image.command(words, HANDFUL_API_KEY=key, **variables)
        print(printed := subprocess.check_output(command, input=stdin, text=True), flush=True)
        return printed.strip()

    if run("id", "-u") == "0":
        sys.exit("The image runs as root.")
    if run("python", "-c", "import tempfile; print(tempfile.gettempdir())") == "/tmp":
        sys.exit("The image's user cannot write to its TMPDIR.")
    serve = image.command([*image.cmd, "--host=127.0.0.1", "--port=0"], HANDFUL_ADMIN_KEY=key)
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr or ():
                print(line, end="", flush=True)
                if url := re.search(r"serving on (http://[\d.:]+)", line):
                    break
            else:
                sys.exit("The server did not start.")
            examples = (CHECKOUT / "examples/tickets.json").read_text()
            run("handful", "create", "tickets", "-", stdin=examples, HANDFUL_URL=url[1])
            if "billing" not in run(
                "handful", "predict", "tickets", "Why two payments?", HANDFUL_URL=url[1]
            ):
                sys.exit("The classifier gave the wrong label.")
        finally:
            server.kill()  # unshare ignores SIGTERM while it waits.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-arg", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--wheels", type=Path, help="a folder of wheels to offer beside PyPI's")
    options = parser.parse_args()
    if os.geteuid() or not shutil.which("debootstrap"):
        sys.exit("The replay needs root and Debian's debootstrap.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the folder is removed.
    with tempfile.TemporaryDirectory(prefix="handful-replay-", dir="/var/tmp") as folder:
        base = base_image(Path(folder, "base"), options.wheels)
        check(build(Path(folder), base, dict(x.split("=", 1) for x in options.build_arg)))
    print("The Dockerfile's steps give a server that makes a classifier and predicts with it.")


if __name__ == "__main__":
    main()
