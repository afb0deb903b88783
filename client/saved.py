"""The client's methods that move a saved classifier between a folder and a server."""

from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from .arguments import File, as_form, path_of
from .calls import Calls
from .errors import InvalidError, RefusedError
from .replies import Classifier
from .waiting import Watcher

MANIFEST = "classifier.json"
SENT = ("weights.safetensors", "held_out.safetensors", MANIFEST)
FETCHED = ("checkpoint/checkpoint.json", "checkpoint/weights.safetensors", *SENT)


class SavedCalls(Calls):
    async def send(
        self,
        name: str,
        folder: File,
        *,
        replace: bool = False,
        prune: bool = False,
        rebuild_on: str | None = None,
        watch: Watcher | None = None,
    ) -> Classifier:
        """Serve a saved classifier with the answers that it gave. The server must have its
        checkpoint, unless `rebuild_on` names a model to build it on from its examples.
        `replace` and `prune` are as for `create`."""
        files = {"file": ("saved.zip", await self._offload(_packed, Path(folder)))}
        form = as_form({"replace": replace, "prune": prune, "rebuild_on": rebuild_on})
        return await self._change("PUT", path_of(name, "saved"), watch, files=files, data=form)

    async def fetch(self, name: str, folder: File, *, version: int | None = None) -> None:
        """Save a version as a folder, for `HandfulClassifier.load` or `send`."""
        await self._offload(_check_free, Path(folder))
        query = as_form({"version": version})
        response = await self._transport.send("GET", path_of(name, "saved"), params=query)
        await self._offload(_unpack, response.content, Path(folder))


def _packed(folder: Path) -> bytes:
    if missing := [name for name in SENT if not (folder / name).is_file()]:
        raise InvalidError(
            f"{folder} is not a saved classifier: it lacks {missing[-1]}. "
            "Name the folder that `save` or `fetch` wrote."
        )
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name in SENT:
            archive.writestr(name, (folder / name).read_bytes())
    return content.getvalue()


def _check_free(folder: Path) -> None:
    taken = [name for name in FETCHED if (folder / name).exists()]
    if folder.is_file() or (taken and MANIFEST not in taken):
        raise InvalidError(f"{folder} holds something else that this would replace. Name another.")


def _unpack(content: bytes, folder: Path) -> None:
    """Only the known files, so that no name in the archive becomes a path."""
    try:
        with ZipFile(BytesIO(content)) as archive:
            files = {folder / name: archive.read(name) for name in FETCHED}
    except (BadZipFile, KeyError) as error:
        detail = "The answer is no saved classifier. Check that the address is a Handful server's."
        raise RefusedError(detail, 200) from error
    for path, file in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file)
