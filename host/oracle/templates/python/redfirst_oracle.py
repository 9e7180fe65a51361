"""Write redfirst oracles in Python: one decorated function each."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Annotated, Any, Literal, Protocol

Json = dict[str, Any]


class CannotCheck(Exception):
    """The check could not be made. That is an error, and never counts against the agent."""


@dataclass(frozen=True)
class Finding:
    """What a check found. `expected` and `actual` are shown as a diff.

    `moot` says why a pass could not have been a failure. `lasting` says that nothing could undo a
    failure, as with a banned call, so that it counts even in a trial that broke off.
    Each line of `warning` is a warning of the run.
    """

    passed: bool
    message: str = ""
    path: str | None = None
    line: int | None = None
    expected: str | None = None
    actual: str | None = None
    moot: str | None = None
    lasting: bool = False
    warning: str | None = None


@dataclass(frozen=True)
class Process:
    """A program that was started in the agent's sandbox. See the manual's page on evidence."""

    program: str = ""
    args: list[str] = field(default_factory=list)
    spellings: list[str] = field(default_factory=list)
    cwd: str = ""
    parent: int | None = None
    replaced_parent: bool = False
    started_us: int = 0
    ended_us: int | None = None
    exit_code: int | None = None
    signal: int | None = None
    changed: list[Json] = field(default_factory=list)
    call: int | None = None
    direct: bool = False


class Source(Protocol):
    """The `evidence` interface of the WIT. None means "not there"."""

    def list_files(self, at: str, folder: str) -> list[str] | None: ...
    def read_file(self, at: str, path: str) -> bytes | None: ...
    def changed_paths(self, old: str, new: str) -> list[str] | None: ...
    def turn_count(self) -> int: ...
    def replies(self, turn: int) -> list[str] | None: ...
    def document(self, name: str) -> str | None: ...


@dataclass(frozen=True)
class Evidence:
    """One trial. `at` is a snapshot: `before`, `after`, `turn-N`, `git:REF` or `project`."""

    source: Source

    def files(self, folder: str = "", at: str = "after") -> list[str] | None:
        """The paths at or below a folder, or None if it is not there."""
        return self.source.list_files(at, folder)

    def read(self, path: str, at: str = "after") -> bytes | None:
        return self.source.read_file(at, path)

    def text(self, path: str, at: str = "after") -> str | None:
        content = self.read(path, at)
        return None if content is None else content.decode(errors="replace")

    def changed(self, old: str = "before", new: str = "after") -> list[str]:
        """The paths that were added, edited or removed."""
        paths = self.source.changed_paths(old, new)
        if paths is None:
            raise CannotCheck(f"there are no snapshots {old} and {new} to compare")
        return paths

    def reply(self, turn: int | None = None) -> str:
        """All that the agent said to the user, in one turn or in all."""
        count = self.source.turn_count()
        turns = [n for n in range(1, count + 1) if turn in (None, n)]
        if not turns:
            raise CannotCheck("there is no such turn to read a reply from")
        return "\n".join(text for n in turns for text in self.source.replies(n) or [])

    def document(self, name: str) -> Any:
        """A name from the manual's page on evidence, such as `turns` or `requests`."""
        text = self.source.document(name)
        return None if text is None else json.loads(text)

    def processes(self) -> list[Process]:
        """The programs that ran, in order of their start. An error if they were not watched."""
        records = self.document("processes")
        if records is None:
            raise CannotCheck("the trial's programs were not watched")
        known = {one.name for one in fields(Process)}
        return [Process(**{key: it[key] for key in known & it.keys()}) for it in records]


@dataclass
class _Memory:
    snapshots: Mapping[str, Mapping[str, str]]
    turns: Sequence[str]
    documents: Mapping[str, Any]

    def list_files(self, at: str, folder: str) -> list[str] | None:
        prefix = f"{folder}/" if folder else ""
        paths = sorted(p for p in self.snapshots.get(at, {}) if f"{p}/".startswith(prefix))
        return paths if paths or (at in self.snapshots and not folder) else None

    def read_file(self, at: str, path: str) -> bytes | None:
        text = self.snapshots.get(at, {}).get(path)
        return None if text is None else text.encode()

    def changed_paths(self, old: str, new: str) -> list[str] | None:
        if old not in self.snapshots or new not in self.snapshots:
            return None
        return sorted({p for p, _ in self.snapshots[old].items() ^ self.snapshots[new].items()})

    def turn_count(self) -> int:
        return len(self.turns)

    def replies(self, turn: int) -> list[str] | None:
        return [self.turns[turn - 1]] if 1 <= turn <= len(self.turns) else None

    def document(self, name: str) -> str | None:
        return _to_json(self.documents[name]) if name in self.documents else None


def sample(
    before: Mapping[str, str] | None = None,
    after: Mapping[str, str] | None = None,
    replies: Sequence[str] = (),
    documents: Mapping[str, Any] | None = None,
) -> Evidence:
    """Evidence in memory, for tests. `replies` holds one text per turn."""
    snapshots = {"before": before or {}, "after": after or {}}
    return Evidence(_Memory(snapshots, replies, documents or {}))


def write_file(path: str, text: str, at: str = "after") -> Json:
    """Damage: the file has this content."""
    edit = {"op": "write-file", "at": at, "path": path, "text": text}
    return {"summary": f"rewrote {path}", "edits": [edit]}


def set_reply(text: str, turn: int = 1) -> Json:
    """Damage: the agent said this."""
    edit = {"op": "set-replies", "turn": turn, "replies": [text]}
    return {"summary": f"replaced the reply of turn {turn}", "edits": [edit]}


def set_document(name: str, value: Any) -> Json:
    """Damage: the document has this content."""
    edit = {"op": "set-document", "name": name, "value": json.loads(_to_json(value))}
    return {"summary": f"altered the {name} document", "edits": [edit]}


def _to_json(value: Any) -> str:
    return json.dumps(value, default=asdict)


@dataclass
class Oracle:
    """A decorated function. Call it as the function in tests."""

    check: Callable[..., Finding]
    traits: Sequence[str]
    plan: Callable[..., Json] = field(default=lambda **_: {})
    propose: Callable[..., Iterable[Json]] = field(default=lambda _, **__: [])

    def __call__(self, evidence: Evidence, **args: Any) -> Finding:
        return self.check(evidence, **args)

    def prepare(self, plan: Callable[..., Json]) -> None:
        """Decorates a function of the arguments that returns a plan, or raises ValueError."""
        self.plan = plan

    def damage(self, propose: Callable[..., Iterable[Json]]) -> None:
        """Decorates a function, called like the check, that lists damage the check should catch."""
        self.propose = propose

    def summary(self) -> str:
        return " ".join((inspect.getdoc(self.check) or "").split("\n\n")[0].split())

    def schema(self) -> Json:
        hints = typing.get_type_hints(self.check, include_extras=True)
        properties: Json = {}
        required = []
        for parameter in self._parameters():
            key = _kebab(parameter.name)
            properties[key] = _schema_of(hints.get(parameter.name, Any))
            if parameter.default is parameter.empty:
                required.append(key)
            elif parameter.default is not None:
                properties[key]["default"] = parameter.default
        shorthand = {"x-shorthand": next(iter(properties))} if properties else {}
        schema = {"type": "object", "properties": properties, "required": required}
        return {**schema, "additionalProperties": False, **shorthand}

    def arguments(self, text: str) -> Json:
        """The host's JSON as keyword arguments, with the defaults filled in."""
        given = json.loads(text)
        return {p.name: given.get(_kebab(p.name), p.default) for p in self._parameters()}

    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.check).parameters.values())[1:]


ORACLES: dict[str, Oracle] = {}


def oracle(*traits: str) -> Callable[[Callable[..., Finding]], Oracle]:
    """Makes `def my_check(evidence, ...)` the oracle `my-check`.

    The docstring is its summary. The other parameters are its arguments, and their types its
    schema; `Annotated[int, "words"]` describes one. A lone value in a scenario fills the first.
    """

    def register(check: Callable[..., Finding]) -> Oracle:
        name = _kebab(check.__name__)
        if name in ORACLES:
            raise ValueError(f"there are two oracles called {name}")
        ORACLES[name] = Oracle(check, traits)
        return ORACLES[name]

    return register


def _kebab(name: str) -> str:
    return name.strip("_").replace("_", "-")


_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def _schema_of(hint: Any) -> Json:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is Annotated:
        extra = parts[1] if isinstance(parts[1], dict) else {"description": parts[1]}
        return {**_schema_of(parts[0]), **extra}
    if kind is Literal:
        return {"enum": list(parts)}
    if kind in (typing.Union, types.UnionType):
        return {"anyOf": [_schema_of(part) for part in parts]}
    if kind in (list, Sequence):
        return {"type": "array", "items": _schema_of(parts[0] if parts else Any)}
    if kind in (dict, Mapping):
        return {"type": "object", "additionalProperties": _schema_of(parts[1] if parts else Any)}
    if kind is Any:
        return {}
    if kind not in _SCALARS:
        raise TypeError(f"an argument cannot be a {hint}: use text, numbers, lists and dicts")
    return {"type": _SCALARS[kind]}
