"""A promotion's codes: making them, their uses, and the links to give out."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from bookings.admin.downloads import download
from bookings.admin.edit_pages import GuardedAdmin, VersionedForm
from bookings.admin.pages import OnceForm, View, link, staff_path, url_of
from bookings.admin.sales.addon_forms import act_on_form, count_field, posted
from bookings.inventory import stock
from bookings.models import Booking, Bucket, Code, Line, Promotion, Ticket
from bookings.models.base import plain_code
from bookings.orders.codes import MAX_CODES_AT_ONCE, add_named_code, add_unique_codes
from bookings.reports.exports import in_batches
from bookings.reports.sheets import Sheet
from venues.models import Show
from venues.plans.changes import counted
from venues.slugs import slug_of

# A code works on a show's page, so it has a link for each show. The nearest are given.
MAX_LINKS = 20


def urls() -> list[URLPattern]:
    routes: list[tuple[str, View, str, str]] = [
        ("add-code/", add_code, "add_code", "add"),
        ("make-codes/", make_codes, "make_codes", "add"),
        ("codes.<slug:kind>", export_codes, "export_codes", "view"),
    ]
    return [
        staff_path(
            f"<int:promotion_id>/{tail}", view, name=name, needs=[f"bookings.{may}_code"], sees=Promotion
        )
        for tail, view, name, may in routes
    ]


def with_uses(codes: QuerySet[Code]) -> QuerySet[Any]:
    """`used` counts tickets sold or held. `left` and `limit` are None where there is no limit."""
    live = Q(booking__status=Booking.Status.HELD) | Q(tickets__status=Ticket.Status.VALID)
    lines = Line.objects.filter(live, code=OuterRef("id")).order_by().values("code")
    buckets = Bucket.objects.filter(counter=OuterRef("counter")).values("counter")
    return codes.annotate(
        limit=F("counter__total"),
        used=Coalesce(Subquery(lines.annotate(count=Count("id")).values("count")), 0),
        left=Subquery(buckets.annotate(sum=Sum("remaining")).values("sum")),
    )


def _coming(shows: QuerySet[Show]) -> list[Show]:
    coming = shows.filter(ends_at__gt=Now()).exclude(status=Show.Status.CANCELLED)
    return list(coming.select_related("production", "venue")[:MAX_LINKS])


def _link_to(show: Show, text: str) -> str:
    return f"{settings.SITE_URL}{show.get_absolute_url()}?{urlencode({'code': text})}"


class NamedCodeForm(forms.Form):
    text = forms.CharField(label="Code", max_length=60, help_text="Case, spaces and dashes do not matter.")
    uses = count_field(
        "Tickets it may be used for",
        least=1,
        required=False,
        help_text="In all. Leave empty for no limit: a limit can be changed later, but not added.",
    )


class UniqueCodesForm(OnceForm):
    count = forms.IntegerField(label="How many codes", min_value=1, max_value=MAX_CODES_AT_ONCE)
    uses = count_field("Tickets for each code", least=1, initial=1)
    start = forms.CharField(label="Start each with", max_length=20, required=False, help_text="Optional.")


def _done(request: HttpRequest, promotion: Promotion, what: str) -> HttpResponse:
    admin.site.get_model_admin(Promotion).log_change(request, promotion, what)
    messages.success(request, what)
    return redirect(url_of(promotion))


def add_code(request: HttpRequest, promotion_id: int) -> HttpResponse:
    promotion = get_object_or_404(Promotion, id=promotion_id, plan=None)

    def act(data: dict[str, Any]) -> HttpResponse:
        add_named_code(promotion=promotion, **data)
        return _done(request, promotion, f"The code {plain_code(data['text'])} is ready.")

    intro = "One code for many people, such as a word on a poster."
    return act_on_form(
        request, NamedCodeForm(posted(request)), act, title="Add a code", intro=intro, about=promotion
    )


def make_codes(request: HttpRequest, promotion_id: int) -> HttpResponse:
    promotion = get_object_or_404(Promotion, id=promotion_id, plan=None)

    def act(data: dict[str, Any]) -> HttpResponse:
        add_unique_codes(promotion=promotion, **data)
        return _done(request, promotion, f"{counted(data['count'], 'code')} made, and ready to download.")

    form, intro = UniqueCodesForm(posted(request)), "A code for each person, which no one can guess."
    return act_on_form(request, form, act, title="Make unique codes", intro=intro, about=promotion)


def export_codes(request: HttpRequest, promotion_id: int, kind: str) -> HttpResponse:
    promotion = get_object_or_404(Promotion, id=promotion_id, plan=None)
    shows = _coming(promotion.shows.all())
    rows = (
        (row.text, row.limit, row.used, row.left, *(_link_to(show, row.text) for show in shows))
        for row in in_batches(with_uses(promotion.codes.all()), "text", "limit", "used", "left")
    )
    sheet = Sheet("Codes", ["Code", "Limit", "Used", "Left", *(f"Link: {show}" for show in shows)], rows)
    return download(sheet, name=f"codes-{slug_of(promotion.name) or promotion.id}", kind=kind)


class CodeForm(VersionedForm):
    uses = count_field(
        "Tickets it may be used for",
        required=False,
        help_text="In all. To stop the code, lower this to what is used.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.counter:
            self.initial["uses"], self.fields["uses"].required = self.instance.counter.total, True

    def current_version(self) -> str:
        # The limit is all that can change.
        return str(self.instance.counter.total) if self.instance.counter else "none"


@admin.register(Code)
class CodeAdmin(GuardedAdmin):
    form = CodeForm
    list_display = ["text", "promotion", "used", "left"]
    list_filter = ["promotion"]
    ordering = ["-id"]
    search_fields = ["text"]
    readonly_fields = ["text", "for_promotion", "used", "left", "links"]
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> QuerySet[Code]:
        return with_uses(
            super().get_queryset(request).filter(promotion__plan=None).select_related("promotion", "counter")
        )

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Code], search_term: str) -> Any:
        return queryset.filter(text__contains=plain_code(search_term)), False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        limit = ["uses"] if obj.counter and self.has_change_permission(request) else []
        return ["text", "for_promotion", "used", "left", *limit, "links"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        # Codes are made on their promotion's page.
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if obj.counter:
            stock.resize(obj.counter, form.cleaned_data["uses"])

    def used_by(self, row: Code) -> QuerySet[Booking]:
        return Booking.objects.filter(code=row)

    def delete_model(self, request: HttpRequest, obj: Code) -> None:
        obj.delete()
        if obj.counter:
            obj.counter.delete()

    @admin.display(description="Promotion")
    def for_promotion(self, code: Code) -> str:
        return link(url_of(code.promotion), code.promotion)

    def used(self, code: Any) -> str:
        return f"{code.used:,}"

    def left(self, code: Any) -> str:
        return "No limit" if code.left is None else f"{code.left:,}"

    @admin.display(description="Links to give out")
    def links(self, code: Code) -> str:
        chosen = code.promotion.shows.all()
        shows = _coming(chosen if chosen.exists() else Show.objects.filter(status=Show.Status.PUBLISHED))
        links = [(show, _link_to(show, code.text)) for show in shows]
        each = format_html_join("", '<p><span class="hint">{}</span><code>{}</code></p>', links)
        return format_html('<div class="links">{}</div>', each or "It has no show to come.")
