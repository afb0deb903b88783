"""Find a backbone's files, check them, and read how its makers use it."""

import hashlib
import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError, RepositoryNotFoundError
from tqdm import tqdm

from handful.core.codes import CoreCode
from handful.core.errors import BackboneError
from handful.core.specs import BackboneSpec

logger = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
FILES = ("config.json", "tokenizer.json", WEIGHTS)
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"

Find = Callable[[str], Path | None]
"""A file's name -> the file, if the backbone has one."""
Counted = Callable[[int, int | None], None]
"""Is told the bytes that have come, and of how many."""


@dataclass(frozen=True)
class Folder:
    path: Path
    spec: BackboneSpec
    """With the revision, fingerprint and prefix filled in."""
    pools_first_token: bool


def find_folder(spec: BackboneSpec) -> Folder:
    """In $HANDFUL_BACKBONE_DIR/name, the name as a path, the hub's cache, or the hub."""
    path, revision, find = _locate(spec)
    fingerprint = _fingerprint(path)
    if spec.fingerprint not in (None, fingerprint):
        raise BackboneError(
            CoreCode.backbone_mismatch(
                folder=path,
                backbone=spec.name,
                found=fingerprint[:12],
                expected=str(spec.fingerprint)[:12],
                command=_download_command(spec, path),
            )
        )
    # A checkpoint, which alone has a fingerprint, has settled its pooling and prefix.
    prefix, first_token = ("", False) if spec.fingerprint else _conventions(spec, find)
    prefix = spec.prefix if "prefix" in spec.model_fields_set else prefix
    pinned = BackboneSpec(name=spec.name, revision=revision, fingerprint=fingerprint, prefix=prefix)
    return Folder(path, pinned, first_token)


def is_present(spec: BackboneSpec) -> bool:
    """Whether `find_folder` would download nothing large."""
    if _local_folder(spec):
        return True
    try:
        return all(try_to_load_from_cache(spec.name, x, revision=spec.revision) for x in FILES)
    except ValueError:  # It is no repository's name, which `find_folder` will say at once.
        return True


def fetch_files(spec: BackboneSpec, counted: Counted) -> None:
    """Into the hub's cache. Only the weights are counted, since they are nearly all of it."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            self.n += int(n or 0)
            counted(self.n, self.total)

        def update_transfer(self, n: float | None = 1) -> None:
            """With these two, the hub's client makes no second bar, for bytes on the wire."""

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None: ...

    for name in FILES:
        _required_from_hub(spec, name, Bar if name == WEIGHTS else None)


def _conventions(spec: BackboneSpec, find: Find) -> tuple[str, bool]:
    """A sentence-transformers model's prompt, and whether it pools by [CLS]."""

    def read(name: str) -> dict[str, Any]:
        return json.loads(file.read_bytes()) if (file := find(name)) else {}

    try:
        pooling, about = read(POOLING), read(PROMPTS)
    except BackboneError:
        logger.warning(
            "Hugging Face could not be asked how %s pools and prompts; using means and no prompt.",
            spec.name,
        )
        return "", False
    prompts = {name.lower(): text for name, text in (about.get("prompts") or {}).items()}
    default = prompts.get((about.get("default_prompt_name") or "").lower(), "")
    modes = [name for name, on in pooling.items() if name.startswith("pooling_mode_") and on]
    mode = str(pooling.get("pooling_mode") or " ".join(modes) or "mean")
    if "cls" not in mode and ("mean" not in mode or "weighted" in mode):
        logger.warning("%s pools by %s, which Handful lacks; using means.", spec.name, mode)
    return prompts.get("classification", default), "cls" in mode


def _locate(spec: BackboneSpec) -> tuple[Path, str | None, Find]:
    if path := _local_folder(spec):
        find = partial(_in_folder, path)
        if missing := [name for name in FILES if not find(name)]:
            raise BackboneError(
                CoreCode.backbone_folder_incomplete(folder=path, missing=", ".join(missing))
            )
        return path, spec.revision, find
    *_, path = (_required_from_hub(spec, name).parent for name in FILES)
    return path, path.name, partial(_from_hub, spec)


def _local_folder(spec: BackboneSpec) -> Path | None:
    paths = Path(os.environ.get("HANDFUL_BACKBONE_DIR", ""), spec.name), Path(spec.name)
    return next(filter(Path.is_dir, paths), None)


def _in_folder(folder: Path, name: str) -> Path | None:
    return folder / name if (folder / name).is_file() else None


def _required_from_hub(spec: BackboneSpec, name: str, bar: type[tqdm] | None = None) -> Path:
    if (file := _from_hub(spec, name, bar)) is None:
        raise BackboneError(
            CoreCode.backbone_repository_incomplete(
                backbone=spec.name, missing=name, needed=", ".join(FILES)
            )
        )
    return file


def _from_hub(spec: BackboneSpec, name: str, bar: type[tqdm] | None = None) -> Path | None:
    try:
        # The cache also remembers which files a repository lacks.
        if (cached := try_to_load_from_cache(spec.name, name, revision=spec.revision)) is not None:
            return Path(cached) if isinstance(cached, str) else None
        logger.info("Downloading %s of %s from Hugging Face; this happens once.", name, spec.name)
        return Path(hf_hub_download(spec.name, name, revision=spec.revision, tqdm_class=bar))
    except RemoteEntryNotFoundError:
        return None
    except RepositoryNotFoundError as error:
        raise BackboneError(CoreCode.backbone_not_found(backbone=spec.name)) from error
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        # A mirror's 404 lacks the header by which the client knows that a file is absent.
        cause = error.__cause__
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code == 404:
            return None
        raise BackboneError(
            CoreCode.backbone_download_failed(
                backbone=spec.name,
                reason=type(error).__name__,
                command=_download_command(spec, Path("backbones", spec.name)),
            )
        ) from error


def _download_command(spec: BackboneSpec, directory: Path) -> str:
    revision = f" --revision {spec.revision}" if spec.revision else ""
    files = " ".join(FILES if spec.fingerprint else (*FILES, POOLING, PROMPTS))
    return f"`hf download {spec.name} {files}{revision} --local-dir {directory}`"


def _fingerprint(directory: Path) -> str:
    whole = hashlib.sha256()
    for name in FILES:
        with (directory / name).open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
