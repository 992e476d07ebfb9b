"""What is done to a show as a whole: copying it to other dates, and mailing its audience."""

import re
from datetime import date, datetime, time
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.models import ADDITION
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from bookings import outbox
from bookings.admin.fields import WEEKDAYS, WallClockField, clock_field, day_field, days_from
from bookings.admin.front_of_house.box_office import common
from bookings.admin.front_of_house.box_office.common import admin_page
from bookings.admin.pages import OnceForm, url_of
from bookings.admin.programme.changes import everyone_without_address
from bookings.errors import Refused
from bookings.inventory import new_shows
from bookings.inventory.blocks import blocks_of
from bookings.views.forms import NameField
from venues.models import Show
from venues.plans.changes import counted
from venues.times import to_wall_clock

# A few printed pages. Anything longer belongs on a web page that the mail points to.
MAX_MESSAGE = 10_000


def _show_or_404(show_id: int) -> Show:
    return get_object_or_404(Show.objects.select_related("venue", "production"), id=show_id)


class CopyForm(forms.Form):
    first, last, at = day_field("From"), day_field("Until"), clock_field("Starts at")
    weekdays = forms.TypedMultipleChoiceField(
        label="On",
        choices=list(enumerate(WEEKDAYS)),
        coerce=int,
        required=False,
        initial=list(range(len(WEEKDAYS))),
        widget=forms.CheckboxSelectMultiple,
    )
    dates = forms.CharField(
        label="Single dates",
        required=False,
        max_length=new_shows.MAX_COPIES * 30,
        widget=forms.Textarea({"rows": 4, "cols": 30}),
        help_text="One a line, such as 2027-05-01, or 2027-05-02 15:00 for another time.",
    )
    keep_blocks = forms.BooleanField(label="Keep the same seats blocked", required=False)
    publish = forms.BooleanField(label="Publish the copies at once", required=False)

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        if not self.errors:
            run = [f"{day}" for day in self._run(data["first"], data["last"], data["weekdays"])]
            lines = [line.strip() for line in data["dates"].splitlines() if line.strip()]
            data["starts"] = [self._start(line, data["at"]) for line in run + lines]
        return data

    def _run(self, first: date | None, last: date | None, weekdays: list[int]) -> list[date]:
        if not first and not last:
            return []
        if not (run := [day for day in days_from(first, last) if day.weekday() in weekdays]):
            raise forms.ValidationError("None of the ticked weekdays falls between those two days.")
        return run

    def _start(self, line: str, usual: time) -> datetime | None:
        try:
            return WallClockField(label="").clean(line if ":" in line else f"{line} {usual:%H:%M}")
        except forms.ValidationError as error:
            raise forms.ValidationError(f"“{line[:40]}” cannot be used. {error.messages[0]}") from error


def copy(request: HttpRequest, show_id: int) -> HttpResponse:
    show = _show_or_404(show_id)
    initial = {"at": to_wall_clock(show.starts_at, show.venue.timezone).time()}
    form = CopyForm(request.POST if request.method == "POST" else None, initial=initial)
    may_publish = request.user.has_perm("venues.change_show")
    if form.is_valid():
        publish = form.cleaned_data["publish"] and may_publish
        try:
            copies = new_shows.copy_show(
                show=show,
                starts=form.cleaned_data["starts"],
                publish=publish,
                keep_blocks=form.cleaned_data["keep_blocks"],
            )
        except Refused as refusal:
            for problem in ["Nothing was copied.", *refusal.problems]:
                form.add_error(None, problem)
        else:
            if copies:
                state = "published" if publish else "left as drafts"
                common.log(request, copies, f"Copied from “{show}”, and {state}.", ADDITION)
                messages.success(request, f"Copied to {counted(len(copies), 'date')}, and {state}.")
            else:
                messages.info(request, "Each of those dates has this show now. No more were added.")
            shows = reverse("admin:venues_show_changelist")
            return redirect(f"{shows}?production__id__exact={show.production_id}")
    context = {"form": form, "may_publish": may_publish, "blocked": len(blocks_of(show))}
    return admin_page(request, "copy.html", "Copy to other dates", show, **context)


class MessageForm(OnceForm):
    subject = NameField(max_length=150, help_text="The show and its date are added after it.")
    text = forms.CharField(
        label="Message",
        max_length=MAX_MESSAGE,
        widget=forms.Textarea,
        help_text="Plain text. An empty line starts a new paragraph.",
    )

    def clean_text(self) -> str:
        lines = (line.rstrip() for line in self.cleaned_data["text"].splitlines())
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def mail_everyone(request: HttpRequest, show_id: int) -> HttpResponse:
    show = _show_or_404(show_id)
    form = MessageForm(request.POST if request.method == "POST" else None)
    if form.is_valid() and "confirmed" in request.POST:
        try:
            sent = outbox.announce(show_id=show.id, staff_id=common.staff_id(request), **form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"“{sent}” is on its way: {counted(sent.recipients, 'mail')}.")
            return redirect(url_of(show))
    return admin_page(
        request,
        "mail.html",
        "Mail everyone",
        show,
        form=form,
        preview=form.cleaned_data if form.is_valid() and "edit" not in request.POST else None,
        recipients=outbox.count_recipients(show.id),
        no_address=everyone_without_address(request, show),
        earlier=show.announcements.select_related("staff"),
    )
