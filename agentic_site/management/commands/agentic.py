import sys
from argparse import Namespace

from django.core.management.base import BaseCommand, CommandParser

from agentic_site.client import cli


class Command(BaseCommand):
    help = "The same commands as `agentic`."
    requires_system_checks: list[str] = []

    def run_from_argv(self, argv: list[str]) -> None:
        super().run_from_argv([*argv[:2], *cli.with_implied_verb(argv[2:])])

    def add_arguments(self, parser: CommandParser) -> None:
        cli.configure(parser)

    def handle(self, *args: object, **options: object) -> None:
        if code := cli.run(Namespace(**options)):
            sys.exit(code)
