"""Export or erase one person's data. The address travels by POST, so that it is in no log or history."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from bookings.admin.edit_pages import as_id
from bookings.admin.pages import page
from bookings.errors import Refused
from bookings.models import Customer, DataRequest
from bookings.privacy import kinds
from bookings.privacy.erasure import erase_person, what_waits
from bookings.privacy.export import export_person
from bookings.privacy.traces import Traces, find_traces, other_spellings, traces_of
from bookings.roles import MAY_ERASE
from venues.emails import EmailField

TITLE = "People’s data"
# The preview and the record are for a glance. The export has everything.
MAX_LISTED = 50


class PersonForm(forms.Form):
    email = EmailField(label="E-mail address")


def people(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm(MAY_ERASE):
        raise PermissionDenied
    form, preview = PersonForm(request.POST or None), {}
    # From a customer's page, who may have no address.
    customer = Customer.objects.filter(id=as_id(request.POST.get("customer")) or 0).first()
    if customer:
        form = PersonForm()
    if customer or form.is_valid():
        try:
            traces = (
                traces_of(customer.survivor) if customer else find_traces(email=form.cleaned_data["email"])
            )
            if action := _ACTIONS.get(request.POST.get("action", "")):
                return action(request, traces)
            preview = _preview(traces)
        except Refused as refusal:
            messages.error(request, str(refusal))
    record = DataRequest.objects.select_related("staff").annotate(waiting=Count("pending")).order_by("-id")
    return page(
        request,
        "people.html",
        TITLE,
        None,
        form=form,
        customer=customer,
        record=record[:MAX_LISTED],
        **preview,
    )


def _preview(traces: Traces) -> dict[str, Any]:
    bookings = traces.rows(kinds.BOOKINGS).select_related("show__production", "show__venue")
    return {
        "traces": traces,
        "searched": True,
        "bookings": bookings.order_by("-id")[:MAX_LISTED],
        "cards": traces.rows(kinds.NOTES)[:MAX_LISTED],
        "waits": what_waits(traces),
        "spellings": [
            each for each in other_spellings(traces.email) if each not in map(str.lower, traces.emails)
        ],
    }


def _export(request: HttpRequest, traces: Traces) -> HttpResponse:
    return HttpResponse(
        export_person(traces=traces, staff_id=request.user.pk),
        "application/json; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="personal-data.json"'},
    )


def _erase(request: HttpRequest, traces: Traces) -> HttpResponse:
    erase_person(traces=traces, staff_id=request.user.pk)
    if not traces:
        messages.info(request, "Nothing is kept about that address.")
    elif any(kind.unwiped(id__in=ids).exists() for kind, ids in traces.ids.items()):
        messages.warning(
            request, "What could go now is erased. The rest is erased by itself as soon as it can be."
        )
    else:
        messages.success(request, f"Erased: {traces.summary}.")
    return HttpResponseRedirect(request.path)


_ACTIONS = {"export": _export, "erase": _erase}
