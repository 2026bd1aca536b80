from django.urls import path

from reviews.review_queue import feedback_views, views

urlpatterns = [
    path("reviews", views.index_page, name="reviews"),
    path("reviews/stamp", views.stamp, name="reviews_stamp"),
    path("reviews/refresh", views.refresh, name="reviews_refresh"),
    path("reviews/start", views.start, name="review_start"),
    path("reviews/scan", views.scan_now, name="review_scan"),
    path("reviews/<int:number>", views.detail, name="pull_request"),
    path("reviews/<int:number>/report", views.report),
    path("reviews/<int:number>/decide", views.decide),
    path("reviews/<int:number>/share", views.share),
    path("reviews/<int:number>/import", views.import_),
    path("reviews/<int:number>/carry-out", feedback_views.carry_out, name="feedback_carry_out"),
    path("feedback", feedback_views.index_page, name="feedback"),
    path("feedback/decide", feedback_views.decide, name="feedback_decide"),
    path("settings/reviews", views.scan_settings, name="scan_settings"),
]
