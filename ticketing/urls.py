from django.contrib import admin
from django.urls import include, path, re_path

from bookings.api.mount import api
from ticketing.health import healthz
from ticketing.metrics.view import metrics

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("admin/", admin.site.urls),
    path("", include("bookings.urls")),
    re_path(r"^api/v1/", api),
]

handler400 = "bookings.views.problems.bad_request"
handler403 = "bookings.views.problems.forbidden"
handler404 = "bookings.views.problems.not_found"
handler500 = "bookings.api.problems.server_error"
