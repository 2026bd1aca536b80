from django.urls import path

from agents.runs.sessions import views

urlpatterns = [
    path("task/<int:task_id>/session", views.attach, name="session_attach"),
    path("session/<int:session_id>/remove", views.remove, name="session_remove"),
    path("session/<int:session_id>/restore", views.restore, name="session_restore"),
    path("chats", views.chats, name="chats"),
    path("chat/<int:session_id>", views.chat, name="chat"),
]
