"""Productions with their dates, ticket types and labels."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import ADDITION, LogEntry
from django.db.models import Count, Min, Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from bookings.admin.edit_pages import MAX_NAMED, GuardedAdmin, VersionedForm, as_id
from bookings.admin.pages import link, may_view, url_of
from bookings.admin.programme import run_table
from bookings.admin.programme.changes import preview_or_tell, renamed
from bookings.admin.programme.new_dates import NewDates
from bookings.db import locks
from bookings.inventory.new_shows import add_dates, rename_drafts
from bookings.models import Line, Promotion, Tier
from bookings.orders.show_changes import coming_shows
from bookings.roles import MAY_COPY
from bookings.webhooks import topics
from venues import pictures
from venues.models import Label, PriceList, Production, Show, TicketType
from venues.plans.changes import counted
from venues.slots import free_production_slug, is_made_from
from venues.times import DAY, format_local


class PictureForm(VersionedForm):
    upload = forms.FileField(
        label="Picture",
        required=False,
        help_text=f"JPEG, PNG, WebP or GIF, up to {pictures.MAX_BYTES >> 20} MB. A wide picture works best.",
        widget=forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/gif"}),
    )
    remove_picture = forms.BooleanField(label="Remove the picture", required=False)

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if upload := data.get("upload"):
            upload.seek(0)
            content = upload.read(pictures.MAX_BYTES + 1)
            try:
                # A form that fails stores nothing, but still says if the picture is bad too.
                data["picture"] = (pictures.prepare_picture if self.errors else pictures.store_picture)(
                    content
                )
            except forms.ValidationError as error:
                self.add_error("upload", error)
        elif data.get("remove_picture"):
            data["picture"] = None
        return data


def _is_public(production: Production) -> bool:
    return production.shows.exclude(status=Show.Status.DRAFT).exists()


class ProductionForm(PictureForm):
    may_add_dates = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        production = self.instance
        self.new_dates = NewDates(self, production) if self.may_add_dates else None
        self.dates_to_add: dict[str, Any] = {}
        self.is_public = bool(production.pk) and _is_public(production)
        for name in {"text", "reminder_text"} & self.fields.keys():
            self.fields[name].widget.attrs["rows"] = 5
        if slug := self.fields.get("slug"):
            slug.required = False
            slug.help_text = "The end of its page's address."
            slug.help_text += " Changing it breaks links that people have." if self.is_public else ""

    def clean(self) -> dict[str, Any]:
        data, production = super().clean(), self.instance
        # No one has its address until a show is published, so until then that follows the title.
        follows = not self.is_public and is_made_from(production.slug, production.title)
        is_outgrown = follows and "title" in self.changed_data and data.get("slug") == production.slug
        if data.get("title") and (not data.get("slug") or is_outgrown) and "slug" not in self.errors:
            data["slug"] = (
                production.slug if self.is_public else free_production_slug(data["title"], production.pk)
            )
        elif Production._base_manager.filter(slug=data.get("slug")).exclude(id=production.pk).exists():
            self.add_error("slug", "Another production has this address.")
        self.dates_to_add = self.new_dates.clean() if self.new_dates else {}
        return data


@admin.register(Production)
class ProductionAdmin(GuardedAdmin):
    form = ProductionForm
    change_form_template = "admin/venues/production/change_form.html"
    list_display = ["title", "summary", "first_date", "dates"]
    search_fields = ["title"]
    readonly_fields = ["current_picture"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Production]:
        counted = (
            super().get_queryset(request).annotate(show_count=Count("shows"), first=Min("shows__starts_at"))
        )
        return counted.annotate(zone=Min("shows__venue__timezone")).order_by("title", "id")

    def view_on_site(self, production: Production) -> str | None:
        return production.get_absolute_url() if _is_public(production) else None

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        page = ["text", "current_picture"] if obj and obj.picture_id else ["text"]
        if not obj or self.has_change_permission(request, obj):
            page += ["upload", "remove_picture"] if obj and obj.picture_id else ["upload"]
        return [
            ("Its page", {"fields": ["title", "summary", *page, *(["slug"] if obj else [])]}),
            (
                "Reminder",
                {
                    "fields": ["reminder_hours", "reminder_text"],
                    "classes": [] if obj and obj.reminder_hours else ["collapse"],
                },
            ),
        ]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        form.may_add_dates = request.user.has_perm(MAY_COPY) and (
            not obj or self.has_change_permission(request)
        )
        return form

    def render_change_form(
        self,
        request: HttpRequest,
        context: dict[str, Any],
        add: bool = False,
        change: bool = False,
        form_url: str = "",
        obj: Any = None,
    ) -> HttpResponse:
        if obj and may_view(request, Show):
            rows = run_table.rows_of(obj)
            context |= {"run": rows, "has_venues": len({row.show.venue_id for row in rows}) > 1}
            context["may_select"] = request.user.has_perm("venues.change_show") and any(
                row.may_change for row in rows
            )
        if obj:
            context |= {"title": context["adminform"].form.initial.get("title", obj.title), "subtitle": None}
        return super().render_change_form(request, context, add, change, form_url, obj)

    def lock(self, request: HttpRequest, row_id: int | None) -> None:
        # New dates need their venue, and a new title the venues of the drafts whose addresses follow it.
        drafts = Show.objects.filter(production=row_id or 0, status=Show.Status.DRAFT).values("venue")
        locks.lock_venues(Q(id=as_id(request.POST.get("run_venue")) or 0) | Q(id__in=drafts))
        super().lock(request, row_id)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if "picture" in form.cleaned_data:
            obj.picture = form.cleaned_data["picture"]
        obj.slug = form.cleaned_data["slug"]
        super().save_model(request, obj, form, change)
        topics.shows_changed(Q(production=obj, ends_at__gt=Now()))
        if change and (differences := renamed(form, title="title")):
            preview_or_tell(request, dict.fromkeys(coming_shows().filter(production=obj), differences))
            rename_drafts(obj, old_title=form.initial["title"])
        if form.dates_to_add:
            shows = add_dates(production=obj, **form.dates_to_add)
            LogEntry.objects.log_actions(request.user.pk or 0, shows, ADDITION, "Added with its run.")
            words = (
                f"Added {counted(len(shows), 'draft')}. Next step: “Change dates together”, to set the sale."
            )
            messages.info(request, words if shows else "The run has all those dates already.")

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: str | None = None
    ) -> HttpResponse:
        if "_save" in request.POST and "_popup" not in request.POST and obj.shows.exists():
            messages.success(request, f"“{obj}” was added.")
            return redirect(url_of(obj))
        return super().response_add(request, obj, post_url_continue)

    @admin.display(description="First date", ordering="first")
    def first_date(self, production: Any) -> str:
        return format_local(production.first, production.zone, DAY) if production.first else "–"

    @admin.display(description="Current picture")
    def current_picture(self, production: Production) -> str:
        return format_html(
            '<img class="picture" src="{}" alt="">', reverse("picture", args=[production.picture_id])
        )

    @admin.display(description="Shows", ordering="show_count")
    def dates(self, production: Any) -> str:
        listed = f"{reverse('admin:venues_show_changelist')}?production__id__exact={production.id}"
        add = f"{reverse('admin:venues_show_add')}?production={production.id}"
        return format_html("{} · {}", link(listed, production.show_count), link(add, "Add a show"))


@admin.register(TicketType)
class TicketTypeAdmin(GuardedAdmin):
    list_display = ["name", "position", "needs_code", "is_flexible"]
    fields = ["name", "position", "needs_code", "is_flexible"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        last = TicketType.objects.last()
        return {"position": last.position + 1} if last else {"name": "Standard"}

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        topics.shows_changed(Q(id__in=obj.prices.values("show"), ends_at__gt=Now()))
        if change and (differences := renamed(form, name="type")):
            booked = Line.objects.filter(ticket_type=obj, booking__show__in=coming_shows())
            shows = coming_shows().filter(id__in=booked.values("booking__show"))
            preview_or_tell(request, dict.fromkeys(shows, differences))

    def used_by(self, row: TicketType) -> list[Any]:
        priced = Show.with_series.filter(id__in=row.prices.values("show"))
        booked = Show.with_series.filter(id__in=Line.objects.filter(ticket_type=row).values("booking__show"))
        tiered = Show.with_series.filter(id__in=Tier.objects.filter(ticket_type=row).values("show"))
        shows = (priced | booked | tiered).select_related("production", "venue")
        lists = PriceList.objects.filter(prices__ticket_type=row).distinct()
        return [*shows[:MAX_NAMED], *lists, *Promotion.objects.filter(unlocks=row)]


@admin.register(Label)
class LabelAdmin(GuardedAdmin):
    list_display = ["name", "description"]
    fields = ["name", "description"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        topics.shows_changed(Q(labels=obj, ends_at__gt=Now()))
