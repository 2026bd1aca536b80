"""Settles at start-up whether this data folder is its database's home, or joins that home as a worker."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from agentic_site.config.environment import StartupError, stored_secret
from agentic_site.config.exposure import public_url
from agentic_site.database.configuration import VARIABLE
from agentic_site.server.brokers import redis_client
from agents.hosts import home_client, services
from agents.job_queue.models import Host, Worker
from agents.job_queue.this_host import register_away

HOW_TO_JOIN = "to work for it from here, set AGENTIC_SHARED_SECRET to what “agentic host secret” prints there"


def check_queue() -> None:
    if not settings.QUEUE_URL:
        return
    if urlsplit(settings.QUEUE_URL).scheme not in ("redis", "rediss", "unix"):
        raise StartupError("AGENTIC_QUEUE_URL must look like redis://:password@host:6379/0.")
    try:
        from redis import RedisError  # noqa: PLC0415 - an optional extra
    except ImportError:
        raise StartupError(
            "AGENTIC_QUEUE_URL needs the package redis; install Agentic with its extra “redis”."
        ) from None
    try:
        redis_client().ping()
    except (RedisError, ValueError) as error:
        raise StartupError(f"The Redis of AGENTIC_QUEUE_URL cannot be used: {error}") from None


def require_home() -> None:
    """Refuse a database whose home is another data folder. A server may take it over once that has no worker."""
    if connection.vendor == "sqlite" or Host._meta.db_table not in connection.introspection.table_names():
        return
    name, mark = Host.objects.filter(is_home=True).values_list("name", "mark").first() or ("", _key_mark())
    is_elsewhere = mark != _key_mark() or name != settings.HOST_NAME  # A copy of the data folder has the same key.
    if (is_elsewhere and Worker.objects.alive().filter(host=name).exists()) or (
        mark != _key_mark() and not _served_at()
    ):
        raise StartupError(f"That database’s home is another data folder, on {name}; {HOW_TO_JOIN}.")


def become_home() -> None:
    services.register_home(_key_mark(), _served_at())


def join() -> None:
    if connection.vendor != "postgresql":
        raise StartupError(f"A worker on another host also needs {VARIABLE}, with its home’s PostgreSQL database.")
    executor = MigrationExecutor(connection)
    if not executor.loader.applied_migrations:
        raise StartupError("That database has no home yet; run “agentic serve” on the home host first.")
    if set(executor.loader.applied_migrations) != set(executor.loader.disk_migrations):
        raise StartupError("This Agentic and its home’s differ in version; install the same on both.")
    if not Host.objects.filter(is_home=True, mark=_key_mark()).exists():
        raise StartupError(f"AGENTIC_SHARED_SECRET is not that of the database’s home; {HOW_TO_JOIN}.")
    services.require_same_time()
    home_client.require_home_in_reach()
    register_away(salted_hmac("host", stored_secret(settings.DATA_DIR / "host-id")).hexdigest())


def _key_mark() -> str:
    return salted_hmac("home", "", algorithm="sha256").hexdigest()


def _served_at() -> str:
    bound = settings.ENVIRONMENT.get("AGENTIC_BOUND_URL", "")
    return bound and (public_url(settings.ENVIRONMENT) or bound)
