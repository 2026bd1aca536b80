from django.urls import path

from agents.plans import views

urlpatterns = [
    path("plans", views.index, name="plans"),
    path("plan/new", views.create, name="plan_create"),
    path("plan/<int:plan_id>", views.detail, name="plan"),
    path("plan/<int:plan_id>/task/<int:place>", views.edit_step, name="plan_step"),
    path("plan/<int:plan_id>/put-back", views.put_back, name="plan_put_back"),
    path("plan/<int:plan_id>/accept", views.accept, name="plan_accept"),
    path("plan/<int:plan_id>/discard", views.discard, name="plan_discard"),
    path("plan/<int:plan_id>/again", views.ask_again, name="plan_again"),
    path("plan/<int:plan_id>/run", views.run, name="plan_run"),
    path("plan/<int:plan_id>/pick/<int:task_id>", views.pick, name="plan_pick"),
]
