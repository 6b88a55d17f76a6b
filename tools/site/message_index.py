"""A Sphinx extension that lets the search find a row of Troubleshooting from a pasted message.

Sphinx's own search needs every word of a query, and a real message has words that no page has.
So each row gets an anchor, and the search page gets the rows for static/messages.js to match.
"""

import json
from collections.abc import Iterator
from typing import Any

from docutils import nodes  # type: ignore[import-untyped]

PAGE = "docs/troubleshooting"


def _rows(doctree: nodes.document) -> Iterator[tuple[nodes.row, list[str]]]:
    """Each row of a table, with the messages that its first column quotes."""
    for row in doctree.findall(nodes.row):
        if messages := [quoted.astext().strip() for quoted in row[0].findall(nodes.literal)]:
            yield row, messages


def _add_anchors(app: Any, doctree: nodes.document) -> None:
    if app.env.docname != PAGE:
        return
    for row, messages in _rows(doctree):
        anchor = nodes.make_id(f"message {messages[0]}")
        while anchor in doctree.ids:  # two lessons can list the same message
            anchor += "-again"
        row["ids"].append(anchor)
        doctree.ids[anchor] = row


def _add_index(app: Any, page: str, *_: Any) -> None:
    if page != "search" or PAGE not in app.env.found_docs:
        return
    index = [
        {"messages": messages, "meaning": row[1].astext(), "link": f"{PAGE}.html#{row['ids'][0]}"}
        for row, messages in _rows(app.env.get_doctree(PAGE))
    ]
    in_a_script = json.dumps(index).replace("<", r"\u003c")
    app.add_js_file(None, body=f"window.knownMessages = {in_a_script};")


def setup(app: Any) -> None:
    app.connect("doctree-read", _add_anchors)
    app.connect("html-page-context", _add_index)
