"""`agentic database move`: a home's SQLite file into PostgreSQL."""

import sqlite3
from contextlib import closing

from django.conf import settings
from django.db import DatabaseError
from django.utils.translation import gettext as _
from dotenv import set_key

from agentic_site.database import configuration, copy
from agentic_site.import_export import backups
from tasks.lib.errors import Refused


def move_to_postgres(url: str) -> dict[str, object]:
    """Copy the database, name the new one in `.env`, and move the file to the backups. Hold the data folder first."""
    file, target = settings.DATA_DIR / configuration.FILE_NAME, configuration.postgres(url)
    name = configuration.name_of(target)
    if not file.exists():
        raise Refused(_("%(folder)s has no SQLite database to move.") % {"folder": settings.DATA_DIR})
    try:
        with closing(sqlite3.connect(file)) as database:
            backups.require_sole_user(database)
            backups.require_known(database, file)
        with copy.opened(configuration.sqlite(file)) as old, copy.opened(target) as new:
            if copy.is_in_use(new):
                raise Refused(_("%(name)s is in use already; name an empty database.") % {"name": name})
            counts = copy.copy(old, new)
    except (DatabaseError, sqlite3.Error) as error:
        cause = str(error).partition("\n")[0]
        raise Refused(_("Nothing was moved to %(name)s: %(cause)s") % {"name": name, "cause": cause}) from None
    (settings.DATA_DIR / ".env").touch(0o600)
    set_key(settings.DATA_DIR / ".env", configuration.VARIABLE, url, encoding="utf-8-sig")
    backups.folder().mkdir(exist_ok=True)
    kept = file.rename(backups.stamped("before-move", ".sqlite3"))
    return {"database": name, "tables": len(counts), "rows": sum(counts.values()), "before": str(kept)}
