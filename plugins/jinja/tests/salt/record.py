"""Writes what Salt answers into answers/*.txt. Run it with the Python that has Salt.

A case is a line with a template, in which a return sign stands for a line break. The line after it
has the output as JSON after `=`, or Salt's error after `!`.
"""

import json
import logging
import tempfile
from pathlib import Path

import salt.config
import salt.fileclient
import salt.utils.dateutils
import salt.utils.network
import salt.utils.templates
from salt.exceptions import SaltRenderError

HERE = Path(__file__).resolve().parent


class Functions(dict):
    """Stands for `salt`, with one function that returns its arguments."""

    def __init__(self):
        super().__init__({"test.arg": lambda *args, **named: [list(args), named]})
        self.test = {"arg": self["test.arg"]}


def answer(template, options, client):
    variables = json.loads((HERE / "variables.json").read_text())
    variables.update(salt.utils.templates.generate_sls_context("/lib/init.sls", "lib"))
    variables.update(opts=options, saltenv="base", salt=Functions(), fileclient=client)
    try:
        output = salt.utils.templates.render_jinja_tmpl(template, variables)
    # Salt raises a TypeError when it cannot find the line of an error.
    except (SaltRenderError, TypeError) as error:
        return "! " + str(error).splitlines()[0].split("; line ")[0][:90].rstrip()
    return "= " + json.dumps(output, ensure_ascii=False)


def main():
    logging.disable()
    with tempfile.TemporaryDirectory() as cache:
        options = dict(salt.config.DEFAULT_MINION_OPTS, id="web1", cachedir=cache)
        options.update(file_client="local", file_roots={"base": [str(HERE / "files")]})
        options.update(
            extension_modules=cache, fileserver_backend=["roots"], __role="minion"
        )
        client = salt.fileclient.get_file_client(options)
        for table in sorted((HERE / "answers").glob("*.txt")):
            lines = []
            for line in table.read_text().split("\n"):
                if line and not line.startswith(("= ", "! ")):
                    lines += [line, answer(line.replace("⏎", "\n"), options, client)]
            table.write_text("\n".join(lines) + "\n")


main()
