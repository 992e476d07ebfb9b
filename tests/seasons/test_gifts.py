"""Gift cards and donations, with tickets and without."""

import json

import pytest

from bookings.errors import Refused
from bookings.models import Booking, GiftCard, Item, Order, Payment, Refund
from bookings.orders import baskets, items
from bookings.orders.cancellations import cancel_show
from bookings.privacy.export import export_person
from bookings.privacy.traces import find_traces
from bookings.reports.scope import Scope
from bookings.reports.sums import read_sums
from bookings.tickets.order_wallets import gift_card_pdf
from tests.helpers import come_back, fresh, hold_seats, make_show, press, run_sweeps
from tests.orders.steps import add, balance, clerk, move, nonce
from tests.privacy.steps import columns_with, erase
from tests.seasons.steps import basket_of, make_fund, pay_for, sell_gift_cards, start_paying_for
from tests.tickets.reading import files_of, pdf_text, text_of


@pytest.fixture
def fund():
    sell_gift_cards()
    return make_fund()


def card_in_basket(visitor, **values):
    return visitor.submit(visitor.get("/gift-cards/"), "gift-card", **{"amount": "5000"} | values)


def takings():
    return sum(
        each.amount_minor for each in read_sums(Scope("UTC"), ("day",)) if each.kind in ("payment", "refund")
    )


def refund(item, amount_minor):
    items.refund(item=item, amount_minor=amount_minor, nonce=nonce(), staff_id=clerk())


def test_neither_page_nor_link_is_there_until_staff_want_it(ann):
    assert (ann.get("/gift-cards/").status, ann.get("/donate/roof/").status) == (404, 404)
    page = ann.choose(ann.open(make_show()), "A1")
    assert "donat" not in page.html.lower()


def test_a_gift_card_exists_once_paid_and_comes_as_a_pdf_with_its_message(ann, fund, post):
    page = card_in_basket(ann, amount_other="37,5", recipient="கமல்", message="<b>Happy</b>\r\nbirthday")
    assert (GiftCard.objects.count(), "&lt;b&gt;Happy" in page.html) == (0, True)
    done = ann.pay(page)
    card = GiftCard.objects.get()
    assert (done.state, card.balance_minor, takings()) == ("confirmed", 3750, 0)
    (message,) = post.deliver()
    (pdf,) = files_of(message).values()
    assert all(words in pdf_text(pdf) for words in (card.printed_code, "€37.50", "<b>Happy</b> birthday"))
    link = f"{Order.objects.get().get_absolute_url()}gift-card-{Item.objects.get().id}.pdf"
    assert (link in done.html, ann.client.get(link)["Content-Type"]) == (True, "application/pdf")


@pytest.mark.parametrize("typed", ["0", "-5", "1,000", "5.001", "€5", "1e3", "NaN", "٥", "500.01", "9" * 15])
def test_an_amount_that_is_not_plain_or_too_large_is_refused_and_stays_in_the_form(ann, fund, typed):
    page = card_in_basket(ann, amount_other=typed, recipient="Bo")
    assert (page.status, Item.objects.count()) == (400, 0)
    assert (page.forms["gift-card"].values["amount_other"], page.forms["gift-card"].values["recipient"]) == (
        [typed],
        ["Bo"],
    )


def test_the_same_form_twice_adds_one_and_a_basket_has_a_limit(ann, fund):
    page = ann.get("/gift-cards/")
    for _twice in range(2):
        ann.submit(page, "gift-card")
    assert Item.objects.count() == 1
    statuses = [ann.submit(page, "gift-card", amount_other=str(n)).status for n in range(1, 11)]
    assert statuses == [200] * 9 + [409]


def test_of_fifty_with_twenty_spent_at_most_thirty_is_refunded(ann, fund, post):
    ann.pay(card_in_basket(ann))
    item, card = Item.objects.get(), GiftCard.objects.get()
    pay_for(basket_of(add(hold_seats(make_show(price=2000), "A1"), card=card)))
    with pytest.raises(Refused, match=r"At most €30\.00"):
        refund(item, 3001)
    refund(item, 3000)
    assert (balance(card), Refund.objects.get().amount_minor, takings()) == (0, 3000, 2000)
    assert "€30.00 goes back" in text_of(post.deliver()[-1])
    assert "€20.00" in pdf_text(gift_card_pdf(fresh(item)))


def test_a_greeting_keeps_the_symbols_that_can_be_printed_and_does_not_spell_out_the_others(ann, fund):
    ann.pay(card_in_basket(ann, recipient="Zoë 🦄", message="Fifty 🎂 years 🎉 + 1 = €51"))
    words = pdf_text(gift_card_pdf(Item.objects.get()))
    assert ("Fifty years + 1 = €51" in words, "unicorn" in words) == (True, False)


def test_a_gift_card_cannot_buy_a_gift_card(ann, fund):
    ann.pay(card_in_basket(ann))
    card = GiftCard.objects.get()
    assert "cannot buy a gift card" in ann.press(card_in_basket(ann), "change", code=card.code).text
    ann.choose(ann.open(make_show(price=1000)), "A1")
    page = ann.press(ann.get("/basket/"), "change", code=card.code)
    assert ("Pay €50.00" in page.text, ann.pay(page).state, balance(card)) == (True, "confirmed", 4000)


def test_a_card_that_left_the_basket_is_not_bought_by_its_old_pay_page(ann, fund, post):
    page = card_in_basket(ann)
    payment = start_paying_for(baskets.of_buyer(ann.client.cookies["buyer"].value))
    ann.press(page, "change", remove=f"i{Item.objects.get().id}")
    press(payment)
    come_back(payment)
    assert (GiftCard.objects.count(), Refund.objects.get().amount_minor) == (0, 5000)
    assert "bought nothing" in text_of(post.deliver()[0])


def test_a_card_bought_with_test_money_is_no_good_on_the_live_site(ann, fund, settings):
    ann.pay(card_in_basket(ann))
    booking = hold_seats(make_show(), "A1")
    settings.PAYMENT_PROVIDER, settings.STRIPE_SECRET_KEY = "stripe", "sk_live_x"
    with pytest.raises(Refused, match="test money"):
        add(booking, card=GiftCard.objects.get())


def test_a_donation_is_offered_unticked_and_taken_only_if_ticked(ann, fund):
    show = make_show()
    page = ann.choose(ann.open(show), "A1")
    assert ("Add a donation to The roof" in page.text, f"give_{fund.id}" in page.forms["pay"].values) == (
        True,
        False,
    )
    ann.pay(page)
    page = ann.choose(ann.open(show), "A2")
    page.forms["pay"].values |= {f"give_{fund.id}": "yes", f"donation_{fund.id}_other": "7"}
    again = ann.pay(page, outcome="declined")
    assert (again.state, again.forms["pay"].values[f"donation_{fund.id}_other"]) == ("held", ["7"])
    done = ann.pay(again)
    assert "Donation: The roof" in done.text
    assert list(Payment.objects.filter(applied=True).values_list("amount_minor", flat=True)) == [2500, 3200]
    assert (Item.objects.count(), takings()) == (1, 5000)


def test_unticking_the_donation_after_a_first_try_does_not_take_it(ann, fund):
    page = ann.choose(ann.open(make_show()), "A1")
    ann.submit(page, "pay", name="Ann", email="ann@example.com", **{f"give_{fund.id}": "yes"})
    assert ann.pay(page).state == "confirmed"
    assert (Payment.objects.get(applied=True).amount_minor, Item.objects.get().paid_at) == (2500, None)


def test_the_donation_stays_when_every_ticket_is_exchanged_and_refunded(ann, fund):
    page = ann.choose(ann.open(make_show()), "A1")
    page.forms["pay"].values[f"give_{fund.id}"] = "yes"
    ann.pay(page)
    other = make_show()
    move(Booking.objects.get(), other, "A1")
    cancel_show(show_id=other.id)
    run_sweeps()
    assert (Refund.objects.get().amount_minor, items.refundable_minor(Item.objects.get()), takings()) == (
        2500,
        500,
        0,
    )


def test_a_donation_alone_is_thanked_for_and_has_a_receipt(ann, fund, post):
    done = ann.pay(ann.submit(ann.get("/donate/roof/"), "donate", amount_other="12.34"))
    assert (done.state, "Thank you for giving €12.34 to The roof" in text_of(post.deliver()[0])) == (
        "confirmed",
        True,
    )
    assert "Donation: The roof" in pdf_text(
        ann.client.get(f"{Order.objects.get().get_absolute_url()}receipt.pdf").content
    )


def test_a_giver_is_exported_and_erased_and_the_card_stays_good(ann, fund):
    page = card_in_basket(ann, recipient="Yann Plume", message="With love")
    ann.pay(page, name="Zora Quill", email="zora@example.com")
    run_sweeps()
    data = json.loads(export_person(traces=find_traces(email="zora@example.com")))
    assert (data["gift_cards_and_donations"][0]["message"], len(data["payments"])) == ("With love", 1)
    erase("zora@example.com")
    assert not columns_with("Zora Quill", "zora@example.com", "Yann Plume", "With love")
    assert (fresh(GiftCard.objects.get()).balance_minor, Payment.objects.get().card) == (5000, "")
