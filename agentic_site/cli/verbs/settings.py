from agentic_site.cli.client import Api, Failure
from agentic_site.cli.output import table
from agentic_site.cli.tree import Options, arg, field, given, verb

# The server owns these. A test keeps the list in step with it.
KEYS = (
    "editor_url_template",
    "openchamber_url",
    "openchamber_session_path",
    "terminal_url_template",
    "proxy_url",
    "no_proxy",
    "auto_approve_permissions",
    "worker_concurrency",
    "job_retries",
    "job_timeout",
    "silence_timeout",
    "setup_timeout",
    "trash_days",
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
