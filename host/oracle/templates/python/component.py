"""Exports the oracles of plugin.py as a component. There is nothing to edit here."""

import json
from dataclasses import asdict

from componentize_py_types import Err
from wit_world.exports import checks
from wit_world.imports import evidence

import plugin  # noqa: F401
from redfirst_oracle import ORACLES, CannotCheck, Evidence


class _Host:
    read_file = staticmethod(evidence.read_file)
    changed_paths = staticmethod(evidence.changed_paths)
    turn_count = staticmethod(evidence.turn_count)
    replies = staticmethod(evidence.replies)
    document = staticmethod(evidence.document)

    def list_files(self, at: str, folder: str) -> list[str] | None:
        entries = evidence.list_files(at, folder)
        return None if entries is None else [entry.path for entry in entries]


_EVIDENCE = Evidence(_Host())
# Worked out during the build, so that a bad type hint fails the build and not a run.
_DESCRIPTIONS = [
    checks.Description(name, oracle.summary(), json.dumps(oracle.schema()))
    for name, oracle in ORACLES.items()
]


class Checks:
    def describe(self) -> list[checks.Description]:
        return _DESCRIPTIONS

    def check(self, name: str, args: str) -> checks.Finding:
        oracle = ORACLES[name]
        try:
            details = asdict(oracle(_EVIDENCE, **oracle.arguments(args)))
        except CannotCheck as error:
            raise Err(str(error)) from error
        passed, message = details.pop("passed"), details.pop("message")
        # Anything else that is truthy, such as a message in the wrong place, must not pass.
        if not isinstance(passed, bool):
            raise Err(f"{name} gave `passed` as {passed!r}, which is not True or False")
        return checks.Finding(passed, message, json.dumps(details))


class Planning:
    def prepare(self, name: str, args: str) -> str:
        oracle = ORACLES[name]
        try:
            return json.dumps({"traits": oracle.traits, **oracle.plan(**oracle.arguments(args))})
        except ValueError as error:
            raise Err(str(error)) from error


class Proof:
    def damage(self, name: str, args: str) -> list[str]:
        oracle = ORACLES[name]
        return [json.dumps(one) for one in oracle.propose(_EVIDENCE, **oracle.arguments(args))]
