from django.urls import path

from agentic_site.import_export import views

urlpatterns = [
    path("import", views.imports, name="imports"),
    path("import/<int:import_id>", views.detail, name="import"),
    path("import/<int:import_id>/confirm", views.confirm, name="import_confirm"),
    path("import/<int:import_id>/undo", views.undo, name="import_undo"),
    path("import/<int:import_id>/accept", views.accept, name="import_accept"),
    path("export", views.exports, name="exports"),
    path("export/download", views.download_export, name="export_download"),
    path("backup/<str:name>", views.download_backup, name="backup_download"),
]
