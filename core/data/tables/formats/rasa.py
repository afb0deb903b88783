"""Rasa's training data, in YAML or JSON, and other lists of intents with their examples."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import yaml

from handful.core.data.tables.codes import FileCode
from handful.core.data.tables.sources import read_whole
from handful.core.errors import InputError, TooLargeError

MAX_CHARACTERS, MAX_VALUES, MAX_DEPTH = 2**22, 200_000, 20
# It makes only strings, lists and mappings, so `no` and `007` stay labels and no tag runs code.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*\{[^\[\]]+\}\s*\])")
GROUPS = ("examples", "patterns", "utterances")


def fits(first: Sequence[str], labelled: bool) -> bool:
    """Whether these first lines are YAML."""
    lines = [x for x in first if not x.lstrip().startswith(("#", "---", "%YAML"))]
    if any(re.match(r"nlu:\s*(#.*)?$", line) for line in lines):
        return True
    start = r"""version: *["']?\d\S*\s+\w+:\s|[^\n,;\t]+:[ \r]*\n *- |- +(text|label|intent): """
    return labelled and re.match(start, "".join(lines[:2])) is not None


def parse_yaml(text: IO[str], name: str) -> Any:
    content = read_whole(text, name, MAX_CHARACTERS + 1)
    try:
        _check_size(content, name)
        whole = yaml.load(content, LOADER)
    except yaml.YAMLError as error:
        raise InputError(
            FileCode.yaml_invalid(file=name, reason=" ".join(str(error).split())[:300])
        ) from error
    if not isinstance(whole, dict | list) or (
        isinstance(whole, dict) and "nlu" not in whole and {"version", "stories"} & whole.keys()
    ):
        raise InputError(FileCode.yaml_without_examples(file=name))
    return whole


def items(outer: dict[str, Any]) -> list[Any] | None:
    match outer:
        case {"rasa_nlu_data": {"common_examples": list(found)}}:
            return found
        case {"nlu": list(found)}:  # Synonyms, patterns and lookup tables have examples too.
            return [x for x in found if isinstance(x, dict) and "intent" in x and x.get("examples")]
    return None


def examples(given: Iterable[Any], name: str) -> Iterator[Any]:
    """A row for each example of an intent. Other items pass as they are."""
    for item in given:
        keys = item.keys() if isinstance(item, dict) and "text" not in item else ()
        label = next((item[x] for x in ("intent", "tag", "label", "name") if x in keys), None)
        group = next((item[x] for x in GROUPS if x in keys), None)
        if isinstance(group, str) and "intent" in keys:
            lines = map(str.strip, group.split("\n"))
            group = [x.removeprefix("-") for x in lines if x and not x.startswith("#")]
        if label is None or not isinstance(group, list):
            yield item
            continue
        for example in group:
            text = example.get("text") if isinstance(example, dict) else example
            if not isinstance(text, str):
                raise InputError(FileCode.yaml_example_not_text(file=name, label=str(label)))
            yield {"text": ENTITY.sub(r"\1", text).strip(), "label": label}


def _check_size(content: str, name: str) -> None:
    """As it would be with each alias written out, since a few lines of them can mean gigabytes."""
    sizes: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    characters = values = 0
    for event in yaml.parse(content, LOADER):
        if isinstance(event, yaml.AliasEvent):
            more = sizes.get(event.anchor, (0, 0))
            characters, values = characters + more[0], values + more[1]
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = (len(event.value), 1)
            characters, values = characters + len(event.value), values + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, characters, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, *before = opened.pop()
            sizes[anchor] = (characters - before[0], values - before[1])
        if (
            max(characters, len(content)) > MAX_CHARACTERS
            or values > MAX_VALUES
            or len(opened) > MAX_DEPTH
        ):
            raise TooLargeError(FileCode.yaml_too_large(file=name))
