"""Reports the installed versions, and checks for newer ones."""

import json
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.server.updates.installation import NAME, Installation
from agentic_site.server.updates.sources import News, Source, source_of
from agents.harnesses import updates
from agents.harnesses.models import Harness
from agents.harnesses.npm import Package
from agents.processes.environment import inherited_environment
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.lib.files import replacing
from tasks.lib.json_types import JsonObject

LAST_CHECK = "updates.json"
ASKED_AT_ONCE = 4


def report() -> JsonObject:
    """Return the installed versions and what the last check found, without using the network."""
    found, source = _last_check(), source_of(Installation.running())
    about_app = found.get("app", {})
    return {
        "checked_at": found.get("checked_at"),
        "app": describe_app(source) | (about_app if found.get("app_stamp") == _stamp(source) else {}),
        "harnesses": _describe_harnesses(found.get("packages", {})),
    }


def check(app: bool = True) -> JsonObject:
    """Ask the app's source and npm what is newest. A check that fails gets an `error`, and the rest go on."""
    provenance.require_person(_("Only a person can check for updates."))
    packages = {package.name: package for each in Harness.objects.all() for package in updates.packages_of(each)}
    found, env = _last_check(), inherited_environment()
    with ThreadPoolExecutor(ASKED_AT_ONCE) as pool:
        answers = pool.map(lambda package: _ask_npm(package, env), packages.values())
        if app:
            source = source_of(Installation.running())
            found |= {"app": look_at(source)[1], "app_stamp": _stamp(source)}
        found |= {"packages": dict(zip(packages, answers, strict=True)), "checked_at": timezone.now().isoformat()}
    with replacing(settings.DATA_DIR / LAST_CHECK) as draft:
        draft.write_text(json.dumps(found))
    return report()


def look_at(source: Source) -> tuple[News, dict[str, object]]:
    """Ask the source for a newer version. Return its news, and the fields that those add to `describe_app`."""
    try:
        news = source.look()
    except Refused as cause:
        return News(), {"status": "failed", "error": str(cause)}
    status = "behind" if news.newest else "current"
    return news, {"status": status, "newest": news.newest, "changes": news.changes, "obstacle": news.obstacle}


def describe_app(source: Source) -> dict[str, object]:
    installation = source.installation
    program, on_path = Path(sys.executable).with_name(NAME), shutil.which(NAME)
    is_on_path = on_path and Path(on_path).resolve() == program.resolve()
    return {
        "installed": source.installed,
        "source_kind": source.kind,
        "source": source.location,
        "installer": installation.installer,
        "extras": installation.extras,
        "command": shlex.join([NAME if is_on_path else str(program), "update"]),
        "status": "unchecked",
        "newest": "",
        "changes": [],
        "obstacle": "",
        "error": "",
    }


def _describe_harnesses(answers: dict[str, dict[str, str]]) -> list[dict[str, object]]:
    under_way = {each.env[updates.MARK]: each.pk for each in updates.updates_under_way()}
    described: list[dict[str, object]] = []
    for harness in [each for each in Harness.objects.all() if each.program]:
        packages = updates.packages_of(harness)
        rows = [_describe_package(each, answers.get(each.name, {})) for each in packages]
        described.append(
            {
                "id": harness.pk,
                "name": harness.name,
                "packages": rows,
                "obstacle": "" if packages else updates.obstacle_to(harness, packages),
                "can_update": any(row["is_behind"] and not row["obstacle"] for row in rows),
                "process_id": under_way.get(harness.pk),
            }
        )
    return described


def _describe_package(package: Package, answer: dict[str, str]) -> dict[str, object]:
    newest = answer.get("newest", "")
    return {
        "name": package.name,
        "installed": package.version,
        "newest": newest,
        "is_behind": package.is_behind(newest),
        "obstacle": package.obstacle,
        "error": answer.get("error", ""),
    }


def _ask_npm(package: Package, env: dict[str, str]) -> dict[str, str]:
    try:
        return {"newest": package.ask_newest(env)}
    except Refused as cause:
        return {"error": settings.LOG_MASK(str(cause))}


def _stamp(source: Source) -> str:
    """Identify the installation, so that a check's result is dropped once the app has been updated."""
    return f"{source.installed} {source.installation.site_packages.stat().st_mtime}"


def _last_check() -> JsonObject:
    try:
        return json.loads((settings.DATA_DIR / LAST_CHECK).read_bytes())
    except (OSError, ValueError):
        return {}
