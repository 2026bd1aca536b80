from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from tasks.options import Option, folder, switch, whole_number

WEEK = 7 * 24 * 3600


def url_template(text: str) -> str:
    if text and urlsplit(text).scheme in {"", "javascript", "data", "vbscript"}:
        raise ValueError(_("a URL with a scheme, such as vscode://file{path}"))
    return text


EDITOR_URL_TEMPLATE = Option(
    "editor_url_template",
    url_template,
    "vscode://file{path}",
    _("Editor URL"),
    _("What “Open in editor” opens. {path} is the worktree. Blank hides the button."),
)
AUTO_APPROVE_PERMISSIONS = Option(
    "auto_approve_permissions",
    switch,
    "false",
    _("Approve every request by default"),
    _("Agents then run commands and edit outside their worktree without asking you."),
)
WORKER_CONCURRENCY = Option(
    "worker_concurrency",
    whole_number(1, 256),
    "4",
    _("Runs at once"),
    _("For each worker. A run that waits for your answer does not count."),
)
JOB_RETRIES = Option(
    "job_retries", whole_number(0, 1000), "1", _("Retries"), _("How often a run goes on after its worker died.")
)
JOB_TIMEOUT = Option("job_timeout", whole_number(0, WEEK), "0", _("Run time limit"), _("In seconds. 0 means no limit."))
SILENCE_TIMEOUT = Option(
    "silence_timeout",
    whole_number(1, WEEK),
    "600",
    _("Silence limit"),
    _("Seconds an agent may say nothing while it runs no tool and waits for no answer."),
)
TRASH_DAYS = Option(
    "trash_days",
    whole_number(1, 3650),
    "14",
    _("Days in the trash"),
    _("How long a removed worktree’s ignored files are kept."),
)
DEFAULT_HARNESS = Option(
    "default_harness",
    str,
    "",
    _("Fallback agent"),
    _("The harness to use while none is marked as the default."),
    overridable=False,
)
WORKTREE_ROOT = Option(
    "worktree_root",
    folder,
    str(settings.DATA_DIR / "worktrees"),
    _("Worktree folder"),
    _("Where new worktrees are made."),
    overridable=False,
)
