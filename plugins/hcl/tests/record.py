#!/usr/bin/env python3
"""Asks OpenTofu about each line of cases/*.txt, and writes its answer after ` ⇒ `.

Usage: record.py PATH_OF_TOFU
"""

import base64
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).parent
# A variable with no value is unknown. support/mod.rs declares the same ones.
VARIABLES = """
variable "any" {}
variable "text" { type = string }
variable "number" { type = number }
variable "flag" { type = bool }
variable "list" { type = list(string) }
variable "map" { type = map(number) }
variable "object" { type = object({ a = string }) }
"""


def tofu(folder, *arguments, stdin=""):
    env = {
        "HOME": "/home/user",
        "TF_CLI_CONFIG_FILE": os.devnull,
        "TF_TEMPLATE_RECURSION_DEPTH": "8",
    }
    return subprocess.run(
        [sys.argv[1], *arguments],
        cwd=folder,
        env=env,
        input=stdin.encode(),
        capture_output=True,
        check=False,
    )


def module(number, case):
    """A case is an expression, or `TYPE ⇐ VALUE` for the conversion of a variable."""
    text = case.replace("⏎", "\n").replace("␍", "\r")
    if " ⇐ " not in text:
        return f"locals {{\nc{number} = {text}\n}}\n"
    kind, value = text.split(" ⇐ ")
    return f'variable "c{number}" {{\ntype = {kind}\ndefault = {value}\n}}\n'


def one_line(text):
    text = re.sub(r"<<-?(EOT_*)\n.*?\n *\1", "…", text, flags=re.DOTALL)
    text = re.sub(
        r'"(?:[^"\\]|\\.)*"',
        lambda it: it[0] if re.fullmatch(r"[ -\[\]-~]*", it[0]) else "…",
        text,
    )
    return re.sub(r"\n *", " ", re.sub(r" /\* [a-z ]+ \*/", "", text))


def answers(folder, cases):
    shutil.copytree(HERE / "files", folder / "files")
    (folder / "variables.tf").write_text(VARIABLES)
    for number, case in enumerate(cases):
        (folder / f"{number}.tf").write_bytes(module(number, case).encode())
    valid = set(range(len(cases)))
    while True:
        report = json.loads(tofu(folder, "validate", "-json").stdout)
        errors = [it for it in report["diagnostics"] if it["severity"] == "error"]
        if not errors:
            break
        for number in {
            int(it["range"]["filename"].removesuffix(".tf")) for it in errors
        }:
            valid.remove(number)
            (folder / f"{number}.tf").unlink()
    names = {
        number: f"{'var' if ' ⇐ ' in cases[number] else 'local'}.c{number}"
        for number in valid
    }
    pairs = (
        f'"@{n}" = {it}, "@{n}j" = try(base64encode(nonsensitive(jsonencode({it}))), 0)'
        for n, it in names.items()
    )
    (folder / "all.tf").write_text("locals {\nall = {" + ", ".join(pairs) + "}\n}\n")
    console = tofu(folder, "console", "-no-color", stdin="local.all\n")
    assert console.stdout.endswith(b"\n}\n"), console.stderr.decode()
    parts = re.split(
        r'\n  "@(\w+)" = ', console.stdout.decode().rstrip().removesuffix("\n}")
    )
    shown = dict(zip(parts[1::2], parts[2::2]))
    for number in range(len(cases)):
        answer = one_line(shown.get(str(number), "error"))
        data = shown.get(f"{number}j", "")
        if ("…" in answer or "(sensitive" in answer) and data.startswith('"'):
            answer += " ≡ " + base64.b64decode(data).decode()
        yield answer


files = {
    path: [line.split(" ⇒ ")[0] for line in path.read_text().split("\n")[:-1]]
    for path in HERE.glob("cases/*.txt")
}
cases = [
    line
    for lines in files.values()
    for line in lines
    if line and not line.startswith("# ")
]
with tempfile.TemporaryDirectory() as folder:
    known = dict(zip(cases, answers(pathlib.Path(folder), cases)))
for path, lines in files.items():
    path.write_text(
        "".join(
            f"{line} ⇒ {known[line]}\n" if line in known else f"{line}\n"
            for line in lines
        )
    )
