"""The waitlist, in its order. Staff can only take a party off it."""

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from bookings.admin.pages import link, url_of
from bookings.admin.sales.records import RecordAdmin, ShowFilter
from bookings.errors import Refused
from bookings.models import WaitlistEntry
from bookings.orders import waitlist
from venues.times import STAMP, format_local

Status = WaitlistEntry.Status


@admin.register(WaitlistEntry)
class WaitlistAdmin(RecordAdmin):
    list_display = ["email", "size", "for_show", "zone", "state", "offer", "joined"]
    list_filter = ["status", ShowFilter]
    fields = ["email", "size", "for_show", "zone", "state", "offer", "joined"]
    ordering = ["id"]
    actions = ["remove"]
    search_help_text = "Part of an e-mail address."

    def get_queryset(self, request: HttpRequest) -> QuerySet[WaitlistEntry]:
        return (
            super().get_queryset(request).select_related("booking", "zone", "show__venue", "show__production")
        )

    def of_show(self, show_id: int) -> Q:
        return Q(show_id=show_id)

    def matching(self, term: str) -> Q:
        return Q(email__icontains=term)

    def has_remove_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("bookings.delete_waitlistentry")

    @admin.action(description="Take the selected parties off the waitlist", permissions=["remove"])
    def remove(self, request: HttpRequest, queryset: QuerySet[WaitlistEntry]) -> None:
        for entry in queryset:
            try:
                waitlist.leave(entry=entry)
            except Refused as refusal:
                messages.error(request, f"{entry.email}: {refusal}")
                continue
            entry.refresh_from_db()
            if entry.status == Status.LEFT:
                self.log_change(request, entry, "Taken off the waitlist.")
                messages.success(request, f"{entry.email} is off the waitlist.")
            else:
                messages.warning(request, f"{entry.email} has had an offer, so is no longer waiting.")

    @admin.display(description="Show", ordering="show__starts_at")
    def for_show(self, entry: WaitlistEntry) -> str:
        return format_html('{} <span class="hint">{}</span>', entry.show.production, entry.show.when)

    def offer(self, entry: WaitlistEntry) -> str:
        if not (booking := entry.booking):
            return "–"
        return format_html(
            '{} <span class="hint">{}</span>', link(url_of(booking), booking), booking.state.capitalize()
        )

    @admin.display(ordering="id")
    def joined(self, entry: WaitlistEntry) -> str:
        return format_local(entry.created_at, entry.show.venue.timezone, STAMP)
