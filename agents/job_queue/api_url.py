"""Where a job on this host reaches the app's API."""

from django.conf import settings

from agents.job_queue.models import Host

# Written by the server. It outlasts a restart of the web process, as a run does.
API_URL_FILE = "api-url"


def api_url() -> str:
    if settings.IS_AWAY:
        return home_url()
    url_file = settings.DATA_DIR / API_URL_FILE
    return url_file.read_text() if url_file.exists() else "http://127.0.0.1:8600"


def home_url() -> str:
    given = settings.ENVIRONMENT.get("AGENTIC_HOME_URL", "").strip().rstrip("/")
    return given or Host.objects.values_list("url", flat=True).get(is_home=True)
