from django.urls import path

from items.views import github, items, links, settings

urlpatterns = [
    path("items", items.index, name="items"),
    path("item/new", items.add, name="item_add"),
    path("item/<int:item_id>", items.detail, name="item"),
    path("item/<int:item_id>/edit", items.edit, name="item_edit"),
    path("item/<int:item_id>/refresh", items.refresh, name="item_refresh"),
    path("item/<int:item_id>/remove", items.remove, name="item_remove"),
    path("item/<int:item_id>/restore", items.restore, name="item_restore"),
    path("item/<int:item_id>/person", items.person, name="item_person"),
    path("library-docs", items.docs, name="library_docs"),
    path("item/<int:item_id>/link", links.pick_task, name="item_link"),
    path("task/<int:task_id>/item", links.paste, name="item_paste"),
    path("task/<int:task_id>/items/refresh", links.refresh_all, name="items_refresh"),
    path("task/<int:task_id>/item/<int:item_id>", links.relink, name="item_relink"),
    path("task/<int:task_id>/item/<int:item_id>/note", links.note, name="item_note"),
    path("task/<int:task_id>/item/<int:item_id>/unlink", links.unlink, name="item_unlink"),
    path("github/issues", github.pick, name="issue_pick"),
    path("github/issues/list", github.listing, name="issue_list"),
    path("task/<int:task_id>/issue", github.file, name="issue_file"),
    path("task/<int:task_id>/issue/warnings", github.warnings, name="issue_warnings"),
    path("item/<int:item_id>/poke", github.poke, name="item_poke"),
    path("settings/sources", settings.sources, name="source_settings"),
    path("settings/refresh", settings.refresh, name="refresh_settings"),
    path("settings/refresh/preview", settings.preview, name="policy_preview"),
    path("settings/refresh/<slug:source>", settings.force, name="source_refresh"),
]
