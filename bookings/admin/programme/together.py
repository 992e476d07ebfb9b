"""The page that changes many shows at once, after a preview."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.contrib.admin.models import CHANGE, DELETION, LogEntry
from django.db.models import Count, Q, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.text import capfirst

from bookings.admin.edit_pages import MAX_NAMED, as_id
from bookings.admin.pages import page, staff_path, url_of
from bookings.admin.programme.price_changes import PriceChanges, price_changes
from bookings.admin.programme.together_form import TogetherForm
from bookings.errors import Outdated, Refused
from bookings.inventory import runs
from bookings.inventory.edits import charges_of, editable
from bookings.inventory.runs import MAX_SHOWS, Edit
from bookings.inventory.tier_edits import Terms
from bookings.models import Place
from bookings.roles import MAY_BLOCK
from venues.models import PriceList, Show
from venues.money import format_money
from venues.plans.changes import counted
from venues.times import STAMP, format_local

TOO_MANY = f"Choose at most {MAX_SHOWS} shows at a time."


def go_to(request: HttpRequest, shows: QuerySet[Show]) -> HttpResponse:
    ids = list(editable(shows).values_list("id", flat=True)[: MAX_SHOWS + 1])
    return redirect(f"{reverse('admin:shows_together')}?show={','.join(map(str, ids))}")


def _chosen(request: HttpRequest) -> list[Show]:
    ids = [as_id(each) for given in request.GET.getlist("show") for each in given.split(",")]
    which = Q(id__in=ids) if ids else Q(production=as_id(request.GET.get("production")) or 0)
    return list(editable(Show.objects.filter(which))[: MAX_SHOWS + 1])


def _setting(show: Show, name: str) -> str:
    value = getattr(show, name)
    if isinstance(value, datetime):
        return format_local(value, show.venue.timezone, STAMP)
    if name == "hold_seconds":
        return f"{value / 60:g} minutes"
    if name == "resale":
        return show.get_resale_display().lower()
    if name == "price_list" and show.has_own_prices:
        return "its own prices"
    unset = {
        "sale_opens_at": "on publishing",
        "sale_closes_at": "at the start",
        "price_list": "its own prices",
    }
    return unset.get(name, "none") if value is None else str(value)


def _differences(before: Show, after: Show, edit: Edit) -> Iterator[str]:
    for name in ["price_list", *edit.times, *edit.values]:
        if (old := _setting(before, name)) != (new := _setting(after, name)):
            column: Any = Show._meta.get_field(name)
            yield f"{capfirst(column.verbose_name.removesuffix(' (seconds)'))}: {old} → {new}"
    if before.status == Show.Status.DRAFT and (edit.publish or edit.delete):
        yield "Is published" if edit.publish else "Is deleted"


def _tier_in_words(terms: Terms, show: Show) -> str:
    price = (
        f"{terms.percent_off}% off"
        if terms.price_minor is None
        else format_money(terms.price_minor, show.currency)
    )
    words = [f"{terms.name}: {price}"]
    if terms.quantity:
        words.append(counted(terms.quantity, "ticket"))
    if terms.ends_at:
        words.append(f"until {format_local(terms.ends_at, show.venue.timezone, STAMP)}")
    if terms.days_before is not None:
        words.append(f"until {counted(terms.days_before, 'day')} before")
    return ", ".join(words)


def _for_all(form: TogetherForm, shows: Sequence[Show]) -> Iterator[str]:
    edit = form.edit
    for kind, links in (("label", edit.labels), ("extra", edit.extras)):
        for row, is_added in links:
            yield f"Each {'gets' if is_added else 'loses'} the {kind} “{row}”."
    if edit.tiers is not None:
        tiers = "; ".join(_tier_in_words(terms, shows[0]) for _was, terms in edit.tiers)
        yield f"These become the only tiers of each. {tiers}." if tiers else "Their tiers are removed."
    if form.seats:
        what = (
            f"Blocked as {Place.Block(edit.block).label.lower()} seats" if edit.block else "Put back on sale"
        )
        more = "…" if len(form.seats) > MAX_NAMED else "."
        yield f"{what} ({len(form.seats)}): {'; '.join(map(str, form.seats[:MAX_NAMED]))}{more}"


def _new_prices(shows: Sequence[Show], price_list: PriceList) -> list[tuple[list[Show], PriceChanges]]:
    """Shows that have the same prices now share a table."""
    prefetch_related_objects(shows, "prices")
    alike: dict[Any, list[Show]] = {}
    for show in shows:
        alike.setdefault(frozenset(charges_of(show).items()), []).append(show)
    after = charges_of(price_list)
    return [
        (theirs, price_changes(dict(before), after, price_list.venue, price_list.currency))
        for before, theirs in alike.items()
        if dict(before) != after
    ]


def _preview(form: TogetherForm, shows: Sequence[Show]) -> dict[str, Any]:
    edit, rows = form.edit, []
    owned = Place.objects.filter(Place.TAKEN, show__in=shows, seat__in=edit.seat_ids if edit.block else [])
    taken = dict(owned.values_list("show").annotate(Count("id")))
    for before, after in zip(shows, runs.plan(shows, edit), strict=True):
        passed_by = [f"Sold or held, and so not blocked: {taken[before.id]}"] if before.id in taken else []
        rows.append((before, [*_differences(before, after, edit), *passed_by]))
    return {
        "rows": rows,
        "prices": _new_prices(shows, edit.price_list) if edit.price_list else [],
        "for_all": list(_for_all(form, shows)),
        "has_rows": any(lines for _show, lines in rows),
    }


def _apply(request: HttpRequest, form: TogetherForm, shows: Sequence[Show]) -> None:
    runs.edit_shows(versions={show.id: show.version for show in shows}, edit=form.edit)
    action, done = (DELETION, "Deleted") if form.edit.delete else (CHANGE, "Changed")
    what = ", ".join(dict.fromkeys(str(form[name].label) for name in form.changed_data))
    LogEntry.objects.log_actions(request.user.pk or 0, shows, action, f"{done} with other shows: {what}.")
    messages.success(
        request, f"{done}{' and published' if form.edit.publish else ''} {counted(len(shows), 'show')}."
    )


def together(request: HttpRequest) -> HttpResponse:
    shows = _chosen(request)
    productions = {show.production for show in shows}
    back = (
        url_of(shows[0].production)
        if len(productions) == 1 and request.user.has_perm("venues.view_production")
        else reverse("admin:venues_show_changelist")
    )
    if not 0 < len(shows) <= MAX_SHOWS:
        messages.error(
            request, TOO_MANY if shows else "Choose shows that are still to come, and not cancelled."
        )
        return redirect(back)
    may = {
        "may_block": request.user.has_perm(MAY_BLOCK),
        "may_delete": request.user.has_perm("venues.delete_show"),
    }
    form = TogetherForm(request.POST or None, shows=shows, **may)
    versions = [f"{show.id}.{show.version}" for show in shows]
    context: dict[str, Any] = {"form": form, "shows": shows, "back": back, "versions": ",".join(versions)}
    try:
        if form.is_valid():
            _require_unchanged(shows, versions, request.POST.get("versions", "").split(","))
            digest = hashlib.sha256(repr(form.edit).encode()).hexdigest()
            if "confirmed" in request.POST and request.POST.get("previewed") == digest:
                _apply(request, form, shows)
                return redirect(back)
            context["preview"] = _preview(form, shows) | {"digest": digest}
    except Refused as refusal:
        problems = refusal.problems
        more = [f"And {len(problems) - MAX_NAMED} more."] if len(problems) > MAX_NAMED else []
        form.add_error(None, [*problems[:MAX_NAMED], *more])
    context["has_drafts"] = any(show.status == Show.Status.DRAFT for show in shows)
    return page(request, "together.html", f"Change {counted(len(shows), 'show')}", None, **context)


def _require_unchanged(shows: Sequence[Show], versions: list[str], seen: list[str]) -> None:
    if sorted(versions) != sorted(seen):
        changed = [str(show) for show, version in zip(shows, versions, strict=True) if version not in seen]
        which = "; ".join(changed[:3]) + ("…" if len(changed) > 3 else "") or "the choice of shows"
        raise Outdated(
            f"Changed after you opened this page: {which}. Press Preview to see how things stand now."
        )


def urls() -> list[URLPattern]:
    return [staff_path("together/", together, name="shows_together", needs=["venues.change_show"], sees=Show)]
