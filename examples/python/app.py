"""A Saltern state module in Python: `ini.managed`, an INI file with given settings."""

import configparser
import io
import json
from dataclasses import dataclass

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import fs
from wit_world.imports.types import Failure

Sections = dict[str, dict[str, str]]

KEEP = fs.Attributes(mode=None, uid=None, gid=None)


@dataclass
class Spec:
    """The host has checked it against the schema in plugin.yaml."""

    path: str
    sections: Sections

    @staticmethod
    def of(request: str) -> "Spec":
        return Spec(**json.loads(request)["spec"])


class Parser(configparser.RawConfigParser):
    """Keeps the case of names, and gives `[DEFAULT]` no special meaning."""

    def __init__(self) -> None:
        super().__init__(default_section="\0")

    def optionxform(self, optionstr: str) -> str:
        return optionstr


def parse(contents: bytes) -> Sections | None:
    """The settings in a file, or `None` if it is not an INI file."""
    parser = Parser()
    try:
        parser.read_string(contents.decode())
    except (configparser.Error, UnicodeDecodeError):
        return None
    return {name: dict(parser[name]) for name in parser.sections()}


def render(sections: Sections) -> bytes:
    parser, text = Parser(), io.StringIO()
    parser.read_dict(sections)
    parser.write(text)
    return text.getvalue().encode()


class State(exports.State):
    """Each method takes and answers JSON, as docs/protocol.md describes."""

    def describe(self, request: str) -> str:
        sections = Spec.of(request).sections
        try:
            fits = parse(render(sections)) == sections
        except (configparser.Error, ValueError):
            fits = False
        if not fits:
            # It would differ from its file again after every apply.
            hint = "look for outer spaces, or `=` or `:` in a name"
            raise Err(Failure("an INI file cannot hold this", hint, "/sections"))
        return "{}"

    def survey(self, request: str) -> str:
        return "{}"

    def plan(self, request: str) -> str:
        spec = Spec.of(request)
        contents = fs.read(spec.path)
        found = None if contents is None else parse(contents)
        if found == spec.sections:
            return json.dumps({"action": "unchanged"})
        change = {"field": "/sections", "before": found, "after": spec.sections}
        action = "create" if contents is None else "update"
        return json.dumps({"action": action, "changes": [change]})

    def apply(self, request: str) -> str:
        spec = Spec.of(request)
        fs.make_parents(spec.path, KEEP)
        fs.write(spec.path, fs.Content_Bytes(render(spec.sections)), KEEP)
        return "{}"

    def delete(self, request: str) -> str:
        fs.remove(Spec.of(request).path)
        return "{}"

    def observe(self, request: str) -> str:
        return "{}"

    def conclude(self, request: str) -> str:
        return "{}"
