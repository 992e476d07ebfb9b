"""Productions and ticket types."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from bookings.admin.edit_pages import MAX_NAMED, GuardedAdmin, VersionedForm
from bookings.admin.pages import link
from bookings.admin.programme.changes import preview_or_tell, renamed
from bookings.models import Line, Promotion
from bookings.orders.show_changes import coming_shows
from venues import pictures
from venues.models import Production, Show, TicketType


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


@admin.register(Production)
class ProductionAdmin(GuardedAdmin):
    form = PictureForm
    list_display = ["title", "summary", "dates"]
    search_fields = ["title"]
    readonly_fields = ["current_picture", "dates"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Production]:
        return super().get_queryset(request).annotate(show_count=Count("shows")).order_by("title", "id")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = ["title", "summary", "text"]
        has_picture = bool(obj and obj.picture_id)
        if has_picture:
            fields.append("current_picture")
        if not obj or self.has_change_permission(request, obj):
            fields += ["upload", "remove_picture"] if has_picture else ["upload"]
        return [*fields, "dates"] if obj else fields

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if "picture" in form.cleaned_data:
            obj.picture = form.cleaned_data["picture"]
        super().save_model(request, obj, form, change)
        if change and (differences := renamed(form, title="title")):
            preview_or_tell(request, dict.fromkeys(coming_shows().filter(production=obj), differences))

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
    list_display = ["name", "position", "needs_code"]
    fields = ["name", "position", "needs_code"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        last = TicketType.objects.last()
        return {"position": last.position + 1} if last else {"name": "Standard"}

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if change and (differences := renamed(form, name="type")):
            booked = Line.objects.filter(ticket_type=obj, booking__show__in=coming_shows())
            shows = coming_shows().filter(id__in=booked.values("booking__show"))
            preview_or_tell(request, dict.fromkeys(shows, differences))

    def used_by(self, row: TicketType) -> list[Any]:
        priced = Show.with_series.filter(id__in=row.prices.values("show"))
        booked = Show.with_series.filter(id__in=Line.objects.filter(ticket_type=row).values("booking__show"))
        shows = (priced | booked).select_related("production", "venue")
        return [*shows[:MAX_NAMED], *Promotion.objects.filter(unlocks=row)]
