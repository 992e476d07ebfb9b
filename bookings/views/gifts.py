"""The pages for a gift card and for a donation. Each puts it in the basket."""

from collections.abc import Callable, Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from bookings.errors import Invalid, NotOnSale, Refused
from bookings.models import Item
from bookings.onsale import rates
from bookings.orders import items
from bookings.orders.choices import digest
from bookings.orders.new_bookings import Buyer
from bookings.orders.purchases import Thing
from bookings.views import buyers, drafts
from bookings.views.forms import NameField, typed_amount
from bookings.views.pages import SeeOther, form_page
from venues.money import format_money
from venues.organiser import current_organiser

# A card for more than this many times the largest suggestion is a slip, or a stolen bank card.
MAX_TIMES_SUGGESTED = 10


class WishForm(forms.Form):
    recipient = NameField(max_length=100, required=False)
    message = NameField(max_length=300, required=False)

    def wish(self) -> dict[str, str]:
        if not self.is_valid():
            raise Invalid(" ".join(str(each) for messages in self.errors.values() for each in messages))
        return self.cleaned_data


def amount_in(form: QueryDict, name: str, currency: str) -> int:
    """What was typed, with a point or a comma, or else the suggestion that was chosen."""
    if not (typed := form.get(f"{name}_other", "").strip()):
        return buyers.whole_number(form.get(name, ""), _("Choose or type an amount."))
    return typed_amount(typed, currency)


def donations_ticked(request: HttpRequest, things: Sequence[Thing]) -> list[Item]:
    """Those of a pay form. The same form for the same things gives the same ones."""
    ticked = {name.removeprefix("give_") for name in request.POST if name.startswith("give_")}
    if not ticked:
        return []
    funds = [
        fund for fund in current_organiser().funds_at_checkout(things[0].currency) if str(fund.id) in ticked
    ]
    if len(funds) < len(ticked):
        raise Refused(_("That donation is no longer on offer. Please check the total, then pay."))
    amounts = [amount_in(request.POST, f"donation_{fund.id}", fund.currency) for fund in funds]
    occasion = digest(type(things[0]).__name__, things[0].id)
    return [
        items.add_donation(buyer="", nonce=occasion, fund=fund, amount_minor=amount_minor)
        for fund, amount_minor in zip(funds, amounts, strict=True)
    ]


def donation_fields(currency: str, typed: dict[str, str]) -> list[dict[str, Any]]:
    """For the template `gifts/at_checkout.html`."""
    return [
        {
            "fund": fund,
            "is_ticked": f"give_{fund.id}" in typed,
            "amount": _amount(f"donation_{fund.id}", fund.suggestions_minor, currency, typed),
        }
        for fund in (current_organiser().funds_at_checkout(currency) if settings.PAYMENT_PROVIDER else ())
    ]


def _amount(name: str, suggestions: Sequence[int], currency: str, typed: dict[str, str]) -> dict[str, Any]:
    chosen = next(
        (each for each in suggestions if str(each) == typed.get(name)), next(iter(suggestions), None)
    )
    other = typed.get(f"{name}_other", "")
    return {"name": name, "suggestions": suggestions, "chosen": chosen, "other": other, "currency": currency}


@require_http_methods(["GET", "HEAD", "POST"])
def gift_card(request: HttpRequest) -> HttpResponse:
    organiser = current_organiser()
    if not (suggestions := organiser.gift_card_amounts_minor):
        raise Http404
    currency, most_minor = organiser.gift_card_currency, max(suggestions) * MAX_TIMES_SUGGESTED

    def add(buyer: Buyer) -> None:
        amount_minor, wish = amount_in(request.POST, "amount", currency), WishForm(request.POST).wish()
        if not 0 < amount_minor <= most_minor:
            raise Invalid(
                _("Give an amount above zero, and of at most %s.") % format_money(most_minor, currency)
            )
        items.add_gift_card(
            buyer=buyer.id, nonce=buyer.nonce, amount_minor=amount_minor, currency=currency, **wish
        )

    return _page_or_basket(request, "gifts/gift_card.html", add, suggestions, currency)


@require_http_methods(["GET", "HEAD", "POST"])
def donate(request: HttpRequest, slug: str) -> HttpResponse:
    if not (fund := next((each for each in current_organiser().funds if each.slug == slug), None)):
        raise Http404

    def add(buyer: Buyer) -> None:
        amount_minor = amount_in(request.POST, "amount", fund.currency)
        items.add_donation(buyer=buyer.id, nonce=buyer.nonce, fund=fund, amount_minor=amount_minor)

    return _page_or_basket(
        request, "gifts/donate.html", add, fund.suggestions_minor, fund.currency, fund=fund
    )


def _page_or_basket(
    request: HttpRequest,
    template: str,
    add: Callable[[Buyer], None],
    suggestions: Sequence[int],
    currency: str,
    **context: Any,
) -> HttpResponse:
    draft, path = drafts.kept(request), request.path
    closed = (
        "" if settings.PAYMENT_PROVIDER else _("This is not on sale online. Please ask at the box office.")
    )
    if request.method == "POST":
        try:
            if closed:
                raise NotOnSale(closed)
            buyer = buyers.posting_buyer(request)
            rates.spend(rates.HOLD, buyer=buyer.id, ip_hash=buyer.ip_hash)
            add(buyer)
            return drafts.keep(request, SeeOther(reverse("basket")), drafts.Draft(), under=path)
        except Refused as refusal:
            draft = drafts.of_form(request, path).refused(refusal)
            if drafts.is_browser(request):
                return drafts.keep(request, SeeOther(path), draft, under=path)
    context |= {"path": path, "nonce": buyers.new_random(), "details": draft.typed, "closed": closed}
    context["amount"] = _amount("amount", suggestions, currency, draft.typed)
    response = form_page(request, template, context, refusal=draft.refusal)
    buyers.recognise(request, response)
    return drafts.keep(request, response, draft.once_shown(), under=path)
