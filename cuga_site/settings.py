"""Django's settings, derived from the home and the environment. Users edit settings.toml, not this file."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import tzlocal

from cuga_site.home.folders import HomeError, find_home, prepare_state, secret_key
from cuga_site.home.settings_file import read_configuration

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

CUGA_HOME = find_home()
CUGA_STATE = prepare_state(CUGA_HOME)
_configuration = read_configuration(CUGA_HOME, os.environ)
CUGA = _configuration.config
CUGA_IGNORED_KEYS = _configuration.ignored
# Tool servers that the process adds to those in mcp_servers.yaml: name → the keys of an entry there.
CUGA_EXTRA_SERVERS: dict[str, dict[str, Any]] = {}

SECRET_KEY = secret_key(CUGA_STATE)
DEBUG = False

_public = urlsplit(CUGA.server.public_url)
# For links that leave the product. `cuga start` corrects it to where it listens.
CUGA_ADDRESS = CUGA.server.public_url.rstrip("/") or f"http://127.0.0.1:{CUGA.server_ports.demo}"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [_public.hostname])]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if _public.netloc else []
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST, SECURE_HSTS_SECONDS = _public.netloc, 365 * 86_400
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]  # probes and scrapers do not come through the proxy
    # HSTS for subdomains, and its preloading, would bind hosts that are not ours.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
DATA_UPLOAD_MAX_MEMORY_SIZE = CUGA.limits.request_mb * 2**20

INSTALLED_APPS = [
    "cuga_site.server",
    "cuga_site.accounts",
    "cuga_site.cli",
    "cuga_site.chat",
    "cuga_site.batches",
    "cuga_site.triggers",
    "cuga_site.notices",
    "flows",
    "memory",
    "agent",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "cuga_site.server.rest.errors_as_json",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "cuga_site.server.security.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "cuga_site.accounts.passwords.mark_known_browsers",
    "cuga_site.connections.control.operators_act_as_themselves",
    "cuga_site.runs.idempotency.repeats_get_first_reply",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "cuga_site.server.outages.ExplainOutages",
]

ROOT_URLCONF = "cuga_site.urls"
LOGIN_URL, LOGIN_REDIRECT_URL, LOGOUT_REDIRECT_URL = "login", "/", "login"
AUTHENTICATION_BACKENDS = ["cuga_site.accounts.passwords.ThrottledPasswords"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

# A wheel carries templates/ and static/ inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

_SQLITE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": CUGA_STATE / "cuga.sqlite3",
    # A deferred transaction that turns into a write fails at once as "locked"; an immediate one waits its turn.
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    },
}
_database_url = os.environ.get("DATABASE_URL")
DATABASES: dict[str, dict[str, Any]] = {
    "default": {**(dj_database_url.parse(_database_url) if _database_url else _SQLITE), "CONN_MAX_AGE": None}
}
if "postgresql" in DATABASES["default"]["ENGINE"]:
    # A connection that the server closed is replaced before use; one that a firewall dropped fails instead of hanging.
    _LIVENESS = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
    DATABASES["default"] |= {"CONN_HEALTH_CHECKS": True, "OPTIONS": _LIVENESS | DATABASES["default"].get("OPTIONS", {})}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = os.environ.get("REDIS_URL", "")
if REDIS_URL and urlsplit(REDIS_URL).scheme not in ("redis", "rediss"):
    raise HomeError("REDIS_URL has to look like redis://:password@host:6379/0, or rediss:// for TLS.")
if REDIS_URL.startswith("rediss:") and "ssl_cert_reqs=" not in REDIS_URL:  # or else Celery trusts any certificate
    REDIS_URL += f"{'&' if '?' in REDIS_URL else '?'}ssl_cert_reqs=required"
CUGA_BROKER = "cuga_site.celery.CeleryBroker"
# The modules that register background jobs and signal receivers when they are imported.
# The matrices here are small, and further threads would only spin while the cores are busy.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
CUGA_LISTENERS = [
    *("cuga_site.runs.sweep", "cuga_site.runs.deactivation", "cuga_site.batches.worker", "cuga_site.upkeep.expiry"),
    *("flows.files.tasks", "flows.saving.audit", "flows.saving.proposals", "flows.recognition.paraphrases"),
    *("memory.tasks", "cuga_site.runs.precedents"),
    *("cuga_site.triggers.ticks", "cuga_site.notices.watch", "cuga_site.notices.sending"),
    *(["cuga_site.celery"] if REDIS_URL else []),  # slow to import, so only where it is used
]
# What a replay reads from these is kept in memory, until any of them changes.
CUGA_CACHED_MODELS = [
    *("auth.User", "cuga_site.ApiToken", "agent.ToolServer"),
    *("flows.SavedFlow", "flows.FormerName", "flows.FlowVersion", "flows.Revision"),
    *("flows.Allowance", "flows.ChartChoice"),
]
CHANNEL_LAYERS = {
    "default": {"BACKEND": "cuga_site.server.channel_layer.LastingLayer", "CONFIG": {"hosts": [REDIS_URL]}}
    if REDIS_URL
    else {"BACKEND": "channels.layers.InMemoryChannelLayer"}
}

TIME_ZONE = CUGA.clock.time_zone or tzlocal.get_localzone_name() or "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "cuga_site.accounts.tokens.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["cuga_site.server.rest.BoundedJson"],
    "DEFAULT_THROTTLE_CLASSES": ["cuga_site.server.rest.RateLimit"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "cuga_site.server.rest.OneFormat",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PAGINATION_CLASS": "cuga_site.server.rest.Pages",
    "DEFAULT_SCHEMA_CLASS": "cuga_site.server.api_schema.AutoSchema",
    "EXCEPTION_HANDLER": "cuga_site.server.rest.error_response",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "cuga-flows",
    "DESCRIPTION": "Run tasks and saved flows, curate flows, and work with batches, files and memory.",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "CAMELIZE_NAMES": True,  # Swagger UI reads an underscore in a link as a space
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["cuga_site.server.api_schema.with_errors"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "[{levelname}] {message}", "style": "{"},
        "json": {"()": "agent.logs.JsonLines"},
    },
    "filters": {"redacting": {"()": "agent.tools.connections.secrets.RedactingFilter"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": CUGA.server.log_format, "filters": ["redacting"]}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        **{package: {"level": "INFO"} for package in ("agent", "cuga_site", "flows", "memory")},
        "django": {"handlers": [], "level": "ERROR"},
    },
}
