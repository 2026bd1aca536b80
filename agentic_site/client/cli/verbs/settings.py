from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import Options, arg, field, given, verb
from agentic_site.client.http import Api, Failure, JsonObject

# The server owns these. A test keeps the list in step with it.
KEYS = (
    *("theme", "language"),
    "editor_url_template",
    "fetch_interval",
    "monitor",
    "openchamber_url",
    "openchamber_session_path",
    "terminal_url_template",
    "proxy_url",
    "no_proxy",
    "auto_approve_permissions",
    *("sandbox_by_default", "ask_without_sandbox", "sandbox_hosts", "sandbox_readable", "sandbox_writable"),
    "worker_concurrency",
    "job_retries",
    "job_timeout",
    "silence_timeout",
    "tokens_per_dollar",
    "agent_idle_timeout",
    "idle_agents",
    "idle_agent_memory",
    "background_wait",
    "warm_harness_session",
    "setup_timeout",
    "trash_days",
    "daily_backups",
    *("land_method", "check_timeout", "check_ahead", "step_timeout", "keep_awake"),
    *("batch_timeout", "scheduled_task_timeout", "scheduled_task_tick", "log_days", "run_mcp"),
    *("review_scan_interval", "review_scan_default", "review_scan_exclude_authors"),
    *("review_scan_limit", "review_scan_tick", "pull_request_interval"),
    *("auto_refresh_summary", "context_budget", "agent_prompts"),
    *("github_login", "github_api_url", "slack_api_url", "drive_api_url", "drive_export_url"),
    *("duckduckgo_url", "searxng_url", "context7_url", "fetch_timeout", "trusted_hosts"),
    *("github_refresh_policy", "slack_refresh_policy", "item_refresh_tick"),
)


def show_settings(settings: dict[str, dict[str, str]], markdown: bool) -> str:
    rows = [
        {"key": key, "value": value, "stored": key in settings["overrides"]}
        for key, value in settings["effective"].items()
    ]
    return table("key", "stored", "value", whole=("value",))(rows, markdown)


@verb(show=show_settings)
def show(api: Api, options: Options) -> object:
    """Show each setting's value, and which are stored overrides."""
    return api.get("/settings")


@verb(
    arg("pair", "or a key and its value, as “show” lists them", nargs="*", metavar="KEY VALUE"),
    *(field(f"--{key.replace('_', '-')}", metavar="VALUE") for key in KEYS),
    show=show_settings,
)
def set_(api: Api, options: Options) -> object:
    """Store overrides, which win over the environment."""
    named = {key.replace("-", "_"): value for key, value in zip(options.pair[::2], options.pair[1::2], strict=False)}
    if len(options.pair) % 2 or not (values := given(options, *KEYS) | named):
        raise Failure("Name a setting and its value; “agentic settings set --help” lists them.")
    return api.patch("/settings", values)


@verb(arg("key"), show=show_settings)
def reset(api: Api, options: Options) -> object:
    """Drop an override."""
    return api.delete(f"/settings/{options.key.replace('-', '_')}")


def show_status(status: JsonObject, markdown: bool) -> str:
    columns = table("source", "last_run_at", "origin", "refreshed", "failed", "is_running", "error", whole=("error",))
    return columns([{"source": source, **row} for source, row in status["sources"].items()], markdown)


@verb(show=show_status)
def refresh_status(api: Api, options: Options) -> object:
    """Show each source's latest refresh pass."""
    return api.get("/settings/refresh-status")


@verb(arg("policy", "such as 1d=1h,*=7d"))
def refresh_preview(api: Api, options: Options) -> object:
    """Show how a refresh policy is read, without storing it."""
    if not (reading := api.post("/settings/refresh-policy/preview", {"value": options.policy}))["valid"]:
        raise Failure(reading["error"], reading)
    return reading
