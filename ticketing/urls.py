from django.contrib import admin
from django.urls import include, path

from ticketing.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("admin/", admin.site.urls),
    path("", include("bookings.urls")),
]
