"""Declares the CLI's verbs: a function's name is the verb, its docstring the help, and what it returns is printed."""

from __future__ import annotations

import argparse
import json
import sys

from agentic_site.client.cli import output
from agentic_site.client.cli.lookups import THIS_TASK, file_text, resolve_this_task
from agentic_site.client.http import Api, Failure, JsonObject

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType
    from typing import TypedDict, Unpack

    class Settings(TypedDict, total=False):
        """The keywords of argparse's `add_argument` that verbs use."""

        action: str | type[argparse.Action]
        choices: Iterable[object]
        const: object
        default: object
        dest: str
        metavar: str | tuple[str, ...]
        nargs: str | int
        required: bool
        type: Callable[[str], object]

    Action = Callable[[Api, argparse.Namespace], object]


Options = argparse.Namespace


class Parser(argparse.ArgumentParser):
    def format_help(self) -> str:
        from agentic_site.client.cli.reference import examples_of  # noqa: PLC0415 - the CLI's quick start

        examples = "".join(f"  {each}\n" for each in examples_of(self))
        return f"{super().format_help()}\nexamples:\n{examples}"


class Argument:
    def __init__(self, names: str, help: str, settings: Settings) -> None:
        self.names, self.help, self.settings = names.split(), help, settings


def arg(name: str, help: str = "", **settings: Unpack[Settings]) -> Argument:
    return Argument(name, help, settings)


def field(name: str, help: str = "", **settings: Unpack[Settings]) -> Argument:
    """Declare an option that is absent from `Options` unless it is typed, for use with `given`."""
    return Argument(name, help, settings | {"default": argparse.SUPPRESS})


def given(options: Options, *names: str) -> JsonObject:
    return {name: getattr(options, name) for name in names if hasattr(options, name)}


def number(text: str) -> int:
    """Parse an id, with or without the # that pages show."""
    return int(text.removeprefix("#"))


def task_id(text: str) -> int | str:
    return THIS_TASK if text == "." else number(text)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def patterns(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def text_or_stdin(text: str) -> str:
    return text_of_file(text) if text == "-" else text


def text_of_file(path: str) -> str:
    try:
        return file_text(path).replace("\r\n", "\n")
    except Failure as failure:
        raise argparse.ArgumentTypeError(str(failure)) from None


TASK = arg("task", "the task's id; in its worktree or run, a dot", type=task_id)
FORCE = field("--force", "set it to done although checks are unmet", action="store_true")
PAGED = (
    arg("--limit", "how many to list (default: 100)", type=count, default=100, metavar="N"),
    arg("--all", "list every one", action="store_true"),
)


class Verb:
    def __init__(self, function: Action, arguments: tuple[Argument, ...], show: output.Show | None) -> None:
        self.function, self.arguments, self.show = function, arguments, show
        self.name = function.__name__.rstrip("_").replace("_", "-")

    @staticmethod
    def in_module(module: ModuleType) -> list[Verb]:
        return [each for each in vars(module).values() if isinstance(each, Verb)]

    @staticmethod
    def add_common_options(parser: argparse.ArgumentParser) -> None:
        common = parser.add_argument_group("output and connection")
        unset = argparse.SUPPRESS
        common.add_argument("--format", choices=("json", "text", "md"), default=unset, help="default: json when piped")
        common.add_argument("--api-url", metavar="URL", default=unset, help="default: this machine's server")

    def add_to(self, siblings: argparse._SubParsersAction[Parser]) -> None:
        summary = self.function.__doc__ or ""
        parser = siblings.add_parser(self.name, help=summary.partition("\n")[0].rstrip("."), description=summary)
        for argument in self.arguments:
            action = parser.add_argument(*argument.names, help=argument.help, **argument.settings)
            if action.type is text_or_stdin and action.option_strings and not action.required:
                flag = action.option_strings[0]
                from_file = field(f"{flag}-file", dest=action.dest, type=text_of_file, metavar="PATH")
                parser.add_argument(*from_file.names, help=f"read {flag} from a file", **from_file.settings)
        self.add_common_options(parser)
        parser.set_defaults(verb=self)

    def perform(self, api: Api, options: Options) -> None:
        options.format = getattr(options, "format", None) or ("text" if sys.stdout.isatty() else "json")
        try:
            resolve_this_task(api, options)
            result = self.function(api, options)
        except Failure as failure:
            if failure.result is not None:
                output.emit(failure.result, options.format, self.show)
            raise
        if result is not None:
            output.emit(result, options.format, self.show)


def verb(*arguments: Argument, show: output.Show | None = None) -> Callable[[Action], Verb]:
    return lambda function: Verb(function, arguments, show)


def listed(api: Api, options: Options, path: str, **query: object) -> list[JsonObject]:
    rows, has_more = api.rows(path, None if options.all else options.limit, query)
    say_if_cut(options, has_more)
    return rows


def listed_at_once(api: Api, options: Options, path: str, **query: object) -> list[JsonObject] | None:
    """List from a route that gives any number of rows in one answer. A pipe gets that answer unparsed."""
    body, has_more = api.unparsed_rows(path, query | {"limit": min(10**6 if options.all else options.limit, 10**6)})
    say_if_cut(options, has_more)
    if options.format != "json" or sys.stdout.isatty():
        return json.loads(body)
    sys.stdout.buffer.write(body + b"\n")
    return None


def say_if_cut(options: Options, has_more: bool) -> None:
    if has_more:
        output.say(f"Showing the first {options.limit}; use --limit N or --all for more.")
