"""Writes a research report and its files."""

import json
from collections.abc import Mapping

from django.utils import timezone
from django.utils.translation import gettext as _

from items.models import Item
from items.options import ARTIFACTS_DIR
from items.research.findings import Finding
from items.sources.base import Fetched
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.markdown_source import as_text


def report(item: Item, read: JsonObject, findings: list[Finding], method: str) -> Fetched:
    """Write the report. `read` has the `sources` and the `unread` ones, and only cited sources get a number."""
    cited = sorted({number for each in findings for number, _words in each.quotes})
    lines = [f"# {as_text(item.request['topic'])}", "", method, "", f"## {_('Findings')}", ""]
    sources = [
        {
            "number": place,
            "title": read["sources"][number - 1]["title"],
            "url": read["sources"][number - 1]["url"],
            "quotes": [],
        }
        for place, number in enumerate(cited, 1)
    ]
    for finding in findings:
        quotes = [(cited.index(number) + 1, words) for number, words in finding.quotes]
        for number, words in quotes:
            sources[number - 1]["quotes"].append(words)
        marks = "".join(f"[{number}]" for number in dict.fromkeys(number for number, _words in quotes))
        lines.append(f"- {as_text(finding.text or quotes[0][1])} {marks}")
        lines += [f"  > {as_text(words)} [{number}]" for number, words in quotes if finding.text]
    lines += [
        "",
        f"## {_('Sources')}",
        "",
        *(f"{each['number']}. {link(each['title'], each['url'])}" for each in sources),
    ]
    if unread := read["unread"]:
        lines += [
            "",
            f"## {_('Not read')}",
            "",
            *(f"- {as_text(each['url'])}: {as_text(each['cause'])}" for each in unread),
        ]
    text = "\n".join(lines)
    files = write_artifacts("research", {"report.md": text, "sources.json": sources})
    return Fetched(item.request["topic"], text, metadata={"files": files}, sync=read)


def link(title: str, url: str) -> str:
    is_safe = url.startswith(("http://", "https://")) and not set(url) & set("<> \n")
    return f"[{as_text(title)}](<{url}>)" if is_safe else as_text(title) + (f" ({as_text(url)})" if url else "")


def write_artifacts(kind: str, contents: Mapping[str, object]) -> list[str]:
    """Write files into a new folder, so that no earlier result is written over. Return their paths."""
    try:
        folder = ARTIFACTS_DIR.get() / f"{timezone.localtime():%Y%m%d-%H%M%S-%f}_{kind}"
        folder.mkdir(parents=True)
        for name, content in contents.items():
            text = content if isinstance(content, str) else json.dumps(content, indent=2, ensure_ascii=False)
            (folder / name).write_text(text + "\n", encoding="utf-8", errors="replace")
    except OSError as error:
        raise Refused(
            _("%(path)s cannot be written: %(cause)s.") % {"path": error.filename, "cause": error.strerror}
        ) from None
    return [str(folder / name) for name in contents]
