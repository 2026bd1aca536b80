"""The settings of agents, workers, sandboxes and worktrees."""

from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from tasks.lib.options import Option, folder, switch, whole_number

WEEK = 7 * 24 * 3600


def url_template(text: str) -> str:
    if text and urlsplit(text).scheme in {"", "javascript", "data", "vbscript"}:
        raise ValueError(_("a URL with a scheme, such as vscode://file{path}"))
    return text


def proxy_url(text: str) -> str:
    if text and not (urlsplit(text).hostname and urlsplit(text).scheme in {"http", "https", "socks5", "socks5h"}):
        raise ValueError(_("a URL such as http://proxy.example.com:3128"))
    return text


EDITOR_URL_TEMPLATE = Option(
    "editor_url_template",
    url_template,
    "vscode://file{path}",
    _("Editor URL"),
    _("What “Open in editor” opens. {path} is the worktree. Blank hides the button."),
)
FETCH_INTERVAL = Option(
    "fetch_interval",
    whole_number(0, WEEK),
    "300",
    _("Time between fetches"),
    _("In seconds, for the base branches of open work. 0 also stops the fetch before a worktree or a landing."),
)
MONITOR = Option(
    "monitor",
    switch,
    "true",
    _("Monitor outside sessions"),
    _("Read the logs that coding agents keep on this machine. Turning it off also takes their text out of search."),
)
OPENCHAMBER_URL = Option(
    "openchamber_url", url_template, "", _("OpenChamber URL"), _("With it, a session has “Open in OpenChamber”.")
)
OPENCHAMBER_SESSION_PATH = Option(
    "openchamber_session_path",
    str,
    "/?session={session}",
    _("OpenChamber session path"),
    _("Follows that URL. For the native app use openchamber://session and /{session}."),
)
TERMINAL_URL_TEMPLATE = Option(
    "terminal_url_template",
    url_template,
    "",
    _("Terminal URL"),
    _("What “Open in terminal” opens. It may hold {session}, {cwd}, {harness} and {command}."),
)
PROXY_URL = Option(
    "proxy_url",
    proxy_url,
    "",
    _("Proxy"),
    _("Agents and setup commands get it as HTTP_PROXY, HTTPS_PROXY and ALL_PROXY."),
)
NO_PROXY = Option("no_proxy", str, "", _("Hosts without the proxy"), _("Separated by commas. This machine always is."))
AUTO_APPROVE_PERMISSIONS = Option(
    "auto_approve_permissions",
    switch,
    "false",
    _("Approve every request by default"),
    _("Agents then run commands and edit outside their worktree without asking you."),
)
SANDBOX_BY_DEFAULT = Option(
    "sandbox_by_default",
    switch,
    "true",
    _("Use a sandbox by default"),
    _("For commands on an agent’s work, for runs in a prepared repository, and for runs that allow everything."),
)
ASK_WITHOUT_SANDBOX = Option(
    "ask_without_sandbox",
    switch,
    "true",
    _("Ask before an agent’s code runs with no sandbox"),
    _("For commands that you did not start. Turn it off only on a machine that holds nothing of value."),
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
JOB_HEARTBEAT = Option(
    "job_heartbeat",
    whole_number(3, WEEK),
    "15",
    _("Heartbeat limit"),
    _("Seconds a job may go without a heartbeat before a sweep retries it."),
    overridable=False,
)
WORKER_SWEEP = Option(
    "worker_sweep",
    whole_number(1, WEEK),
    "1",
    _("Time between sweeps"),
    _("In seconds. A sweep retries the jobs whose worker has died or is stuck."),
    overridable=False,
)
JOB_TIMEOUT = Option(
    "job_timeout",
    whole_number(0, WEEK),
    "0",
    _("Run time limit"),
    _("In seconds, without the time at gates. 0 means no limit."),
)
SILENCE_TIMEOUT = Option(
    "silence_timeout",
    whole_number(1, WEEK),
    "600",
    _("Silence limit"),
    _("Seconds an agent may say nothing while it runs no tool and waits for no answer."),
)
TOKENS_PER_DOLLAR = Option(
    "tokens_per_dollar",
    whole_number(1000, 1_000_000_000),
    "1000000",
    _("Tokens per dollar"),
    _("How many tokens each dollar of a budget allows a model whose price is not known."),
)
SETUP_TIMEOUT = Option(
    "setup_timeout",
    whole_number(1, WEEK),
    "1800",
    _("Setup time limit"),
    _("In seconds, for a worktree’s setup or teardown command."),
)
STEP_TIMEOUT = Option(
    "step_timeout",
    whole_number(1, WEEK),
    "7200",
    _("Step time limit"),
    _("In seconds, for a workflow’s step that has no “timeout”, and for a plan’s command."),
)
TRASH_DAYS = Option(
    "trash_days",
    whole_number(1, 3650),
    "14",
    _("Days in the trash"),
    _("How long a removed worktree’s ignored files are kept."),
)
AUTO_REFRESH_SUMMARY = Option(
    "auto_refresh_summary",
    switch,
    "false",
    _("Refresh summaries automatically"),
    _("When a source of an open task that has a summary changes, an agent rewrites that summary."),
    page="refresh",
)
CONTEXT_BUDGET = Option(
    "context_budget",
    whole_number(10_000, 400_000),
    "60000",
    _("Size of a brief"),
    _("The characters of a task, its items, comments and runs that an agent is given."),
    page="refresh",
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
BATCH_TIMEOUT = Option(
    "batch_timeout", whole_number(1, WEEK), "7200", _("Batch time limit"), _("In seconds, for a batch run.")
)
SCHEDULE_TIMEOUT = Option(
    "scheduled_task_timeout",
    whole_number(1, WEEK),
    "3600",
    _("Schedule time limit"),
    _("In seconds, for a schedule that has none of its own."),
)
SCHEDULE_TICK = Option(
    "scheduled_task_tick",
    whole_number(0, WEEK),
    "2",
    _("Time between looks at schedules"),
    _("In seconds. With 0, none starts by itself."),
)
LOG_DAYS = Option(
    "log_days",
    whole_number(1, 36500),
    "30",
    _("Days to keep logs"),
    _("Of commands that have ended, and of the runs of schedules. An open task’s checks keep theirs."),
)
RUN_MCP = Option(
    "run_mcp",
    switch,
    "true",
    _("Give runs the MCP tools"),
    _("With them an agent updates its task and asks you questions. They take about 60 MB a run."),
)
