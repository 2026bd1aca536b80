"""`agentic update`: back up, stop, install, try out, migrate, start."""

import json
import signal
from pathlib import Path

from agentic_site.client.cli.output import say
from agentic_site.config.environment import is_away, read_env_file
from agentic_site.database import configuration
from agentic_site.server.updates import installers
from agentic_site.server.updates.pause import Running
from agentic_site.server.updates.sources import News, NotUndone, Source, source_of
from tasks.lib.errors import Refused
from tasks.lib.locks import locked_if_free


def upgrade(source: Source, news: News) -> dict[str, str]:
    """Upgrade the app. This process's own code is replaced meanwhile, so new processes do each step."""
    if news.obstacle:
        raise Refused(news.obstacle)
    installation = source.installation
    installers.commands_for(source, news)  # Any refusal comes before anything is stopped.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with locked_if_free("update") as is_free:
        if not is_free:
            raise Refused("Another “agentic update” is under way.")
        running = Running(installation.prefix)
        env = running.env | {"DJANGO_SETTINGS_MODULE": "agentic_site.settings"}
        configured = read_env_file(running.folder) | env

        def python(name: str, *arguments: str) -> str:
            return installers.run_step([installation.python, "-I", "-m", *arguments], env, name)

        def try_out() -> None:
            python("Trying the new version", "django", "check")
            if backup and not is_away(configured):  # Last, since the old code cannot use a migrated database.
                python("Preparing the database", "agentic_site.server.prepare")

        backup = ""
        if has_database(running.folder, configured):
            made = python("Nothing was changed, as the backup", "agentic_site.cli", "backup", "--format=json")
            say(f"Saved a backup: {(backup := json.loads(made)['path'])}")
        with running.paused():
            say(f"Installing with {installation.installer}. This may take some minutes.")
            try:
                now = installers.install(source, news, running.folder, try_out)
            except NotUndone:
                raise
            except (Refused, OSError, KeyboardInterrupt) as cause:
                undone = f"The update was undone: Agentic is {source.installed}, as before."
                raise Refused(f"{str(cause) or 'Interrupted.'}\n{undone}") from None
    return {"installed": source_of(now).installed, "backup": backup}


def has_database(folder: Path, configured: dict[str, str]) -> bool:
    return bool(configured.get(configuration.VARIABLE)) or (folder / configuration.FILE_NAME).exists()
