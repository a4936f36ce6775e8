"""JSON logs: our own form, chats of `messages`, and ConvLab's unified format."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from ddplan.domains.dialogue.corpora import fields
from ddplan.domains.dialogue.corpora.acts import acts_from_json
from ddplan.domains.dialogue.corpora.fields import Naming, read_fields
from ddplan.domains.dialogue.corpora.messages import Message, check_speaker, paired
from ddplan.domains.dialogue.corpora.sources import Source
from ddplan.domains.dialogue.record import Act, Dialogue, Turn
from ddplan.model import ModelError

_LISTS = ("turns", "messages")
_NESTED_COLUMNS = ("metadata", "columns")
_BETWEEN_RECORDS = re.compile(r"[\s,\ufeff]*")


def read_documents(source: Source, naming: Naming) -> list[Dialogue]:
    dialogues: list[Dialogue] = []
    with source.reporting_syntax():
        for line, record in _records(source):
            try:
                dialogues.append(_dialogue(record, source.place(line), len(dialogues), naming))
            except ModelError as error:
                raise ModelError(f"{source.place(line)}: {error}") from None
    return dialogues


def _records(source: Source) -> Iterator[tuple[int, Any]]:
    """Each with its line, whether they come one a line, spread over lines, or in one list."""
    with source.open() as file:
        text = file.read()
    decoder, line, counted = json.JSONDecoder(), 1, 0
    place = _skip(text, 0)
    if in_list := text.startswith("[", place):
        place = _skip(text, place + 1)
    while in_list or place < len(text):
        if in_list and text.startswith("]", place):
            in_list, place = False, _skip(text, place + 1)
            continue
        line, counted = line + text.count("\n", counted, place), place
        try:
            record, end = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:
            if error.lineno > line and error.colno == 1 and not in_list:
                raise ModelError(f"{source.place(line)}: bad JSON: it is cut short") from None
            raise
        wrapped = record.get("dialogues") if isinstance(record, dict) else None
        yield from zip(itertools.repeat(line), wrapped if isinstance(wrapped, list) else [record])
        place = _skip(text, end)


def _skip(text: str, place: int) -> int:
    match = _BETWEEN_RECORDS.match(text, place)
    return match.end() if match else place


def _dialogue(record: Any, origin: str, index: int, naming: Naming) -> Dialogue:
    keys = [key for key in record if key.lower() in _LISTS] if isinstance(record, dict) else []
    if not keys or not isinstance(items := record[keys[0]], list):
        raise ModelError('expected a dialogue: an object with a list of "turns" or "messages"')
    about = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
    for nested in map(record.get, _NESTED_COLUMNS):
        if isinstance(nested, dict):
            about = {k: v for k, v in nested.items() if not isinstance(v, list | dict)} | about
    names = dict(naming.find(tuple(about)))
    if names.get("dialogue") == names.get("caller"):  # Here a user's id names no dialogue.
        names.pop("dialogue", None)
    known = read_fields(((f, about[key]) for f, key in names.items()), _DIALOGUE_FIELDS)
    used = {key for field, key in names.items() if field in _DIALOGUE_FIELDS}
    turns = _turns(items, keys[0].lower() == "messages", naming)
    if "date" not in known and items and (key := naming.find(tuple(items[0])).get("date")):
        known |= read_fields([("date", items[0][key])], _DIALOGUE_FIELDS)
    columns = {k: str(v) for k, v in about.items() if k not in used and v is not None}
    return Dialogue(
        known.pop("dialogue", None) or str(index + 1), turns, origin, **known, columns=columns
    )


_DIALOGUE_FIELDS = {"dialogue": fields.label, **fields.DIALOGUE_FIELDS}


def _turns(items: list[Any], is_chat: bool, naming: Naming) -> tuple[Turn, ...]:
    turns: list[Turn] = []
    messages: list[Message] = []
    for count, item in enumerate(items, 1):
        try:
            if not isinstance(item, dict):
                raise ModelError(f"expected an object, found {str(item)[:40]!r}")
            names = naming.find(tuple(item))
            values = {field: item[key] for field, key in names.items()}
            if is_chat or "speaker" in names or messages:
                messages.append(_message(values, item))
            elif item and names.keys().isdisjoint(fields.TURN_FIELDS):
                raise ModelError(f"it has none of {', '.join(fields.TURN_FIELDS)}")
            else:
                turns.append(Turn(**read_fields(values.items(), fields.TURN_FIELDS)))
        except ModelError as error:
            raise ModelError(f"{'message' if is_chat else 'turn'} {count}: {error}") from None
    if turns and messages:
        raise ModelError("some of its turns name a speaker, and some do not")
    return paired(messages, system_instructs=is_chat) if messages else tuple(turns)


def _message(values: dict[str, Any], item: dict[str, Any]) -> Message:
    try:
        calls = [call.get("function", call)["name"] for call in item.get("tool_calls") or ()]
        if isinstance(parts := values.get("text"), list):
            parts = [{"text": part} if isinstance(part, str) else part for part in parts]
            calls += [part["name"] for part in parts if part.get("type") == "tool_use"]
            values["text"] = " ".join(part["text"] for part in parts if "text" in part)
        acts = _convlab_acts(item["dialogue_acts"]) if "dialogue_acts" in item else None
    except (AttributeError, KeyError, TypeError):
        raise ModelError("its content, tool_calls or dialogue_acts are misshapen") from None
    known = read_fields(values.items(), fields.MESSAGE_FIELDS)
    if check_speaker(known.get("speaker")) and not ("text" in values or calls or acts is not None):
        raise ModelError('it has no "content"')
    return Message(**known, acts=acts, tools=tuple(Act(str(call)) for call in calls))


def _convlab_acts(groups: dict[str, list[dict[str, Any]]]) -> tuple[Act, ...]:
    return acts_from_json([act for group in groups.values() for act in group])
