from django.contrib import admin
from django.urls import include, path

from agentic_site.api import api
from agentic_site.pages import errors, manifest, new_task, search, settings, start, task_list, tasks
from agentic_site.pages.consumers import LiveConsumer
from agentic_site.themes import views as themes
from agents.terminals.consumers import TerminalConsumer

admin.autodiscover()

urlpatterns = [
    path("", task_list.home, name="home"),
    path("task/<int:task_id>", tasks.detail, name="task"),
    path("task/new", new_task.create, name="task_create"),
    path("start", start.start, name="task_start"),
    path("task/preview", new_task.preview, name="task_preview"),
    path("search", search.page, name="search"),
    path("palette", search.palette, name="palette"),
    path("settings/sidebar", settings.sidebar, name="sidebar_settings"),
    path("settings/appearance", themes.appearance, name="appearance"),
    path("theme.css", themes.stylesheet, name="theme_css"),
    path("themes/stamp", themes.stamp, name="themes_stamp"),
    path("manifest.webmanifest", manifest.manifest, name="manifest"),
    path("service-worker.js", manifest.service_worker, name="service_worker"),
    path("offline", manifest.offline, name="offline"),
    path("settings/doctor", settings.doctor, name="doctor"),
    path("settings", settings.general, name="settings"),
    path("setting/<slug:key>", settings.override, name="setting_override"),
    path("setting/<slug:key>/reset", settings.reset, name="setting_reset"),
    path("", include("agentic_site.access.urls")),
    path("", include("agentic_site.import_export.urls")),
    path("", include("agentic_site.notifications.urls")),
    path("", include("agentic_site.server.updates.urls")),
    path("", include("tasks.urls")),
    path("", include("stack.urls")),
    path("", include("items.urls")),
    path("", include("agents.urls")),
    path("", include("reviews.urls")),
    path("api/", api.urls),
    path("admin/", admin.site.urls),
]
websocket_urlpatterns = [
    path("live", LiveConsumer.as_asgi()),
    path("terminal/<int:process_id>", TerminalConsumer.as_asgi()),
]

handler400, handler404, handler500 = errors.bad_request, errors.not_found, errors.server_error
