from django.urls import path, re_path

from bookings.models.base import READABLE
from bookings.views import booking, downloads, finding, holds, paying, programme, sandbox, show

TOKEN = r"(?P<token>[A-Za-z0-9_-]{1,32})"

urlpatterns = [
    path("", programme.programme, name="programme"),
    path("shows/<slug:slug>/", show.show, name="show"),
    path("shows/<slug:slug>/seats/", holds.hold_seats, name="hold-seats"),
    path("shows/<slug:slug>/quantity/", holds.hold_quantity, name="hold-quantity"),
    path("shows/<slug:slug>/availability/", show.availability, name="availability"),
    path("shows/<slug:slug>/map.css", show.stylesheet, name="map-stylesheet"),
    re_path(rf"^bookings/{TOKEN}/$", booking.booking, name="booking"),
    re_path(rf"^bookings/{TOKEN}/pay/$", booking.pay, name="pay"),
    re_path(rf"^bookings/{TOKEN}/types/$", booking.change_types, name="change-types"),
    re_path(rf"^bookings/{TOKEN}/release/$", booking.release, name="release"),
    path("find/", finding.find, name="find"),
    re_path(rf"^tickets/(?P<code>[{READABLE}]{{12}})\.svg$", downloads.qr_code, name="qr-code"),
    re_path(rf"^payments/{TOKEN}/return/$", paying.came_back, name="payment-return"),
    re_path(rf"^payments/{TOKEN}/cancel/$", paying.gave_up, name="payment-cancel"),
    re_path(rf"^sandbox/{TOKEN}/$", sandbox.pay_page, name="sandbox"),
    path("pictures/<slug:digest>.webp", programme.picture, name="picture"),
]
