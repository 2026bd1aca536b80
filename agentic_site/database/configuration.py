"""Django's settings for each of the two databases."""

from pathlib import Path
from typing import Any

from agentic_site.config.environment import StartupError

# An entry of Django's DATABASES setting.
Database = dict[str, Any]

FILE_NAME = "agentic.sqlite3"
VARIABLE = "AGENTIC_DATABASE_URL"
# A peer that has gone without a word is noticed within seconds, and not after TCP's usual quarter of an hour.
IMPATIENT = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
REQUEST_LOCK_SECONDS, JOB_LOCK_SECONDS = 30, 24 * 3600
POOL = {"min_size": 1, "max_size": 16, "max_idle": 60, "num_workers": 1}


def sqlite(path: Path, cluster: str = "") -> Database:
    # What the API acknowledged must survive power loss; transcript batches need only survive a crash.
    synchronous = "NORMAL" if cluster == "runs" else "FULL"
    # While the database is locked, a request gets an error in time. A job waits, since failing would restart its work.
    timeout = JOB_LOCK_SECONDS if cluster else REQUEST_LOCK_SECONDS
    return {
        "ENGINE": "agentic_site.database.sqlite",
        "NAME": path,
        "CONN_MAX_AGE": None if cluster else 0,
        "OPTIONS": {"timeout": timeout, "init_command": f"PRAGMA journal_mode=WAL; PRAGMA synchronous={synchronous}"},
    }


def postgres(url: str, cluster: str = "", pooled: bool = False) -> Database:
    """Return the settings for a PostgreSQL URL. A pool is only for the web process: it would not survive a fork."""
    from psycopg import Error  # noqa: PLC0415 - slow to load, and most homes use SQLite
    from psycopg.conninfo import conninfo_to_dict  # noqa: PLC0415 - as above

    try:
        given = conninfo_to_dict(url) if url.startswith(("postgres://", "postgresql://")) else {}
    except Error:  # psycopg's message would repeat the password.
        given = {}
    if not given.get("dbname"):
        raise StartupError(
            f"{VARIABLE} must look like postgresql://user:password@host/database, "
            "with signs such as @ or % in the password percent-encoded."
        )
    named = {"NAME": "dbname", "USER": "user", "PASSWORD": "password", "HOST": "host", "PORT": "port"}
    return {
        "ENGINE": "agentic_site.database.postgres",
        **{setting: given.pop(name, "") for setting, name in named.items()},
        "CONN_MAX_AGE": None if cluster else 0,
        "OPTIONS": {"application_name": "agentic", **IMPATIENT, **given, **({"pool": POOL} if pooled else {})},
    }


def name_of(database: Database) -> str:
    """Name a database for a message, without its password."""
    if isinstance(database["NAME"], Path):
        return str(database["NAME"])
    return f"postgresql://{':'.join(filter(None, (database['HOST'], database['PORT'])))}/{database['NAME']}"
