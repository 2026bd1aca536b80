"""Arguments and paging for the verbs about pull requests."""

import argparse
import re

from agentic_site.client.cli.output import say
from agentic_site.client.cli.tree import Options, arg, say_if_cut
from agentic_site.client.http import PAGE_SIZE, Api, JsonObject


class Pull:
    def __init__(self, text: str) -> None:
        if not (
            found := re.fullmatch(
                r"(?:(?:https?://)?[^/]+/)??((?:[^/#]+/)?[^/#]+)(?:#|/pull/)(\d{1,9})(?:[/?#].*)?", text.strip()
            )
        ):
            raise argparse.ArgumentTypeError("give owner/name#number, or its URL")
        self.repository, self.number = found[1], int(found[2])

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


PULL = arg("pull", "owner/name#number, or its URL", type=Pull)


def whole_listing(api: Api, options: Options, path: str, key: str, **query: object) -> JsonObject:
    """Return an answer with all wanted pages of its list `key`. Name unreadable files on standard error."""
    most = 10**9 if options.all else options.limit + 1
    answer = api.get(path, **query, limit=min(most, PAGE_SIZE))
    rows = page = answer[key]
    while len(page) == PAGE_SIZE and len(rows) < most:
        rows = rows + (page := api.get(path, **query | {"refresh": None}, limit=PAGE_SIZE, offset=len(rows))[key])
    say_if_cut(options, len(rows) >= most)
    answer[key] = rows[: most - 1]
    for problem in [*answer["problems"], *(each for row in answer[key] for each in row.get("problems", []))]:
        say(f"{problem['path']}: {problem['cause']}")
    return answer
