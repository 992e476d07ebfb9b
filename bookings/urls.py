from django.urls import path, re_path

from bookings.models.base import READABLE
from bookings.views import (
    aftersale,
    amending,
    booking,
    downloads,
    finding,
    holds,
    paying,
    programme,
    queue,
    sandbox,
    show,
    waitlist,
    webhooks,
)

TOKEN = r"(?P<token>[A-Za-z0-9_-]{1,32})"
TICKET = r"(?P<ticket_id>[0-9]{1,18})"

urlpatterns = [
    path("", programme.programme, name="programme"),
    path("shows/<slug:slug>/", show.show, name="show"),
    path("shows/<slug:slug>/seats/", holds.hold_seats, name="hold-seats"),
    path("shows/<slug:slug>/quantity/", holds.hold_quantity, name="hold-quantity"),
    path("shows/<slug:slug>/requests/<int:request_id>/", holds.stored_request, name="request"),
    path("shows/<slug:slug>/queue/", queue.queue, name="queue"),
    path("shows/<slug:slug>/queue/status/", queue.status, name="queue-status"),
    path("shows/<slug:slug>/queue/leave/", queue.leave, name="queue-leave"),
    path("shows/<slug:slug>/availability/", show.availability, name="availability"),
    path("shows/<slug:slug>/map.css", show.stylesheet, name="map-stylesheet"),
    re_path(rf"^bookings/{TOKEN}/$", booking.booking, name="booking"),
    re_path(rf"^bookings/{TOKEN}/pay/$", booking.pay, name="pay"),
    re_path(rf"^bookings/{TOKEN}/types/$", amending.change_types, name="change-types"),
    re_path(rf"^bookings/{TOKEN}/extras/$", amending.change_extras, name="change-extras"),
    re_path(rf"^bookings/{TOKEN}/code/$", amending.redeem, name="redeem"),
    re_path(rf"^bookings/{TOKEN}/release/$", amending.release, name="release"),
    re_path(rf"^bookings/{TOKEN}/cancel/$", aftersale.cancel, name="cancel"),
    re_path(rf"^bookings/{TOKEN}/pass-on/{TICKET}/$", aftersale.pass_on, name="pass-on"),
    re_path(rf"^bookings/{TOKEN}/take-back/{TICKET}/$", aftersale.take_back, name="take-back"),
    re_path(rf"^bookings/{TOKEN}/tickets\.pdf$", downloads.tickets, name="tickets-pdf"),
    re_path(rf"^bookings/{TOKEN}/receipt\.pdf$", downloads.receipt, name="receipt-pdf"),
    re_path(rf"^bookings/{TOKEN}/calendar\.ics$", downloads.calendar, name="calendar"),
    re_path(rf"^tickets/{TOKEN}/$", aftersale.held_ticket, name="held-ticket"),
    re_path(rf"^tickets/{TOKEN}/tickets\.pdf$", downloads.tickets, {"holder": True}),
    re_path(rf"^tickets/{TOKEN}/calendar\.ics$", downloads.calendar, {"holder": True}),
    path("shows/<slug:slug>/waitlist/", waitlist.join, name="waitlist"),
    re_path(rf"^waiting/{TOKEN}/$", waitlist.entry, name="waitlist-entry"),
    path("find/", finding.find, name="find"),
    re_path(rf"^tickets/(?P<code>[{READABLE}]{{12}})\.svg$", downloads.qr_code, name="qr-code"),
    re_path(rf"^payments/{TOKEN}/return/$", paying.came_back, name="payment-return"),
    re_path(rf"^payments/{TOKEN}/cancel/$", paying.gave_up, name="payment-cancel"),
    re_path(rf"^sandbox/{TOKEN}/$", sandbox.pay_page, name="sandbox"),
    path("webhooks/stripe/", webhooks.stripe_events, name="stripe-webhook"),
    path("pictures/<slug:digest>.webp", programme.picture, name="picture"),
]
