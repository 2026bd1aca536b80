import hashlib
import os
import socket
from pathlib import Path

import tzlocal
from django.utils.functional import lazy

from agentic_site.config.environment import (
    is_away,
    open_data_dir,
    owner_token,
    read_environment,
    shared_secret,
    stored_secret,
)
from agentic_site.config.exposure import host_of, public_url, trusted_proxies
from agentic_site.config.log_masks import mask_stderr
from agentic_site.database import configuration as databases

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ROOT = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DATA_DIR = open_data_dir()
# Areas declare what they read from this as options: see tasks/lib/options.py.
ENVIRONMENT = read_environment(DATA_DIR)
# A worker on another host is given the home's key.
SECRET_KEY = shared_secret(ENVIRONMENT) or stored_secret(DATA_DIR / "secret-key")
IS_AWAY = is_away(ENVIRONMENT)
HOST_NAME = ENVIRONMENT.get("AGENTIC_HOST_NAME", "").strip()[:80] or socket.gethostname()
LOG_MASK = mask_stderr(DATA_DIR, ENVIRONMENT)
# Read at each use, since any process may rotate it.
OWNER_TOKEN = lazy(owner_token, str)(DATA_DIR, ENVIRONMENT)
# Tells this data folder's cookies and processes from those of another on the same machine.
HOME_ID = hashlib.sha256(os.fsencode(DATA_DIR)).hexdigest()[:12]
IS_DEMO = (DATA_DIR / "demo").exists()

DEBUG = False
PUBLIC_URL = public_url(ENVIRONMENT)
TRUSTED_PROXIES = trusted_proxies(ENVIRONMENT)
ALLOWED_HOSTS = [
    "127.0.0.1",
    "localhost",
    "[::1]",
    *ENVIRONMENT.get("AGENTIC_ALLOWED_HOSTS", "").replace(",", " ").split(),
    *ENVIRONMENT.get("AGENTIC_BOUND_HOSTS", "").split(),
    *([host_of(PUBLIC_URL)] if PUBLIC_URL else []),
]

# The supervisor names a django-q2 cluster here; in the web process it is empty.
CLUSTER = os.environ.get("Q_CLUSTER_NAME", "")
IS_WEB = "AGENTIC_WEB_PROCESS" in os.environ

INSTALLED_APPS = [
    "agentic_site",
    "agentic_site.import_export",
    "agentic_site.notifications",
    "reviews",
    "agents",
    "items",
    "stack",
    "tasks",
    "django_q",
    "agentic_site.access",
    "django.contrib.admin.apps.SimpleAdminConfig",  # `urls.py` finds the admin classes, which workers do not need.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_extensions",
    "django_filters",
    "django_htmx",
    "ninja",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "agentic_site.pages.compression.CompressPages",
    "agentic_site.access.middleware.SecureCookiesMiddleware",
    "agentic_site.access.middleware.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "agentic_site.access.middleware.AccessMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "tasks.lib.language.chosen_language",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "agentic_site.pages.shell.timeline_position",
    "tasks.lib.web.responses.RefusalMiddleware",
]

ROOT_URLCONF = "agentic_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "tasks.templatetags.ui",
                "items.templatetags.item_tags",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "agentic_site.pages.shell.shell",
            ],
        },
    }
]

DATABASES = {
    "default": databases.postgres(url, CLUSTER, pooled=IS_WEB)
    if (url := ENVIRONMENT.get(databases.VARIABLE, "").strip())
    else databases.sqlite(DATA_DIR / databases.FILE_NAME, CLUSTER)
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

QUEUE_URL = ENVIRONMENT.get("AGENTIC_QUEUE_URL", "").strip()
MONTH = 30 * 24 * 3600
Q_CLUSTER = {
    "name": "agentic",
    "cluster_name": "jobs",
    "orm": "default",
    "broker_class": "agentic_site.server.brokers.broker_for",
    "workers": 1,
    "poll": 0.25,
    "queue_limit": 0,
    # A message is only a hint and the row is the truth, so django-q2 never times out, retries or keeps a job.
    "timeout": MONTH,
    "retry": MONTH + 60,
    "ack_failures": True,
    "max_attempts": 1,
    "save_limit": -1,
    "scheduler": False,
    "log_level": "WARNING",
    "ALT_CLUSTERS": {"runs": {"poll": 0.1, "recycle": 4}},
}

# Cookies ignore ports, so each data folder names its own.
SESSION_COOKIE_NAME = f"agentic_{HOME_ID}"
SESSION_COOKIE_AGE = 3 * MONTH
CSRF_COOKIE_NAME = f"agentic_csrf_{HOME_ID}"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "agentic_site.pages.errors.csrf_failure"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATA_UPLOAD_MAX_MEMORY_SIZE = 30 * 1024 * 1024  # Room for a prompt's attachments, in base64.

STATIC_URL = "/static/"
STATICFILES_DIRS = [ROOT / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_ALLOW_ALL_ORIGINS = False
WHITENOISE_AUTOREFRESH = True
WHITENOISE_MAX_AGE = 60

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文"), ("ja", "日本語"), ("ko", "한국어"), ("vi", "Tiếng Việt")]
LOCALE_PATHS = [PACKAGE / "locale"]
FORMAT_MODULE_PATH = "agentic_site.locale"
TIME_ZONE = tzlocal.get_localzone_name() or "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {name}: {message}", "style": "{", "datefmt": "%H:%M:%S"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "django.security": {"level": "ERROR"},
        "apprise": {"propagate": False},  # apprise logs URLs, which are secrets. A delivery's row has its error.
    },
}
