import csv
from io import StringIO

import pytest

from bookings.admin.front_of_house.box_office.common import address
from bookings.customers import answers
from bookings.models import Answer, Booking, Line, Question
from bookings.privacy.retention import erase_people
from tests.admin.forms import open_form, submit, text
from tests.admin.front_of_house.counter import hold, till
from tests.customers.steps import ANN, MARKUP, set_up
from tests.helpers import buy, fresh, hold_seats, make_show
from tests.orders.steps import clerk, hold_at_counter, move, nonce, sell
from tests.privacy.steps import columns_with, put_in_the_past
from tests.seasons.steps import let_begin, make_series, nights, order_of, subscribe
from tests.tickets.reading import pdf_text
from venues.models import Seat

PERSON = {"name": "Ann Example", "email": ANN}


def ask(label, **fields):
    return Question.objects.create(label=label, **fields)


def boxes(values, question):
    """The names of its fields in a form."""
    return [name for name in values if f"{name}_".startswith(f"answer_{question.id}_")]


def filled(page, form_id, given):
    values = page.forms[form_id].values
    return {
        name: answer
        for question, texts in given.items()
        for name, answer in zip(boxes(values, question), texts, strict=True)
    }


def answer(booking, *texts):
    typed = dict(zip((box.name for box in answers.fields_for([booking])), texts, strict=True))
    answers.change(bookings=[booking], typed=typed, staff_id=clerk())


def stored(**which):
    return sorted(Answer.objects.filter(**which).values_list("text", flat=True))


def test_each_kind_is_asked_checked_kept_and_exported(show, stranger, manager):
    school = ask(f"School {MARKUP}", is_required=True)
    meal = ask("Meal", kind="choice", options="Fish\nNuts", per_ticket=True, is_required=True)
    first, guest = ask("First visit?", kind="yes_no"), ask("Guest", kind="name", per_ticket=True)
    ask("Stopped", is_asked=False)
    ask("Elsewhere").productions.add(make_show(rows="", standing=1).production)
    held = stranger.choose(stranger.open(show), "A1", "A2")
    assert [each for each in ("Stopped", "Elsewhere", MARKUP) if each in held.html] == []
    given = {school: [MARKUP], meal: ["Fish", "Nuts"], first: ["no"], guest: ["Zoë Guest", ""]}

    for wrong in ({meal: ["Fish", "Beef"]}, {first: ["maybe"]}, {school: ["x" * 301]}, {school: ["a\0"]}):
        assert stranger.submit(held, "pay", **PERSON, **filled(held, "pay", given | wrong)).status == 400
    refused = stranger.submit(held, "pay", **PERSON, **filled(held, "pay", given | {meal: ["Fish", " "]}))
    assert "Please answer: Meal (Stalls, Row A, Seat 2)" in refused.text
    assert (refused.forms["pay"].values[f"answer_{school.id}"], MARKUP in refused.html) == ([MARKUP], False)
    sent = PERSON | filled(held, "pay", given)
    done = stranger.submit(stranger.submit(refused, "pay", **sent), "sandbox", outcome="paid")
    assert (done.state, "Zoë Guest" in done.text) == ("confirmed", True)
    # The form once more, from the browser's history.
    assert stranger.submit(held, "pay", **sent | {f"answer_{first.id}": "yes"}).state == "confirmed"

    printed = pdf_text(stranger.client.get(f"{Booking.objects.get().get_absolute_url()}tickets.pdf").content)
    assert (printed.count("Zoë Guest"), printed.count("Ann Example")) == (1, 1)
    export = b"".join(manager.get(f"/admin/reports/tickets.csv?show={show.id}")).decode("utf-8-sig")
    rows = [[row[each.label] for each in given] for row in csv.DictReader(StringIO(export))]
    assert rows == [[MARKUP, "Fish", "no", "Zoë Guest"], [MARKUP, "Nuts", "no", ""]]


def test_a_basket_asks_once_for_the_order_and_once_for_each_ticket(show, stranger):
    school, age = ask("School", is_required=True), ask("Age", per_ticket=True)
    for each in (show, make_show(per_row=2)):
        stranger.press(stranger.choose(stranger.open(each), "A1"), "more")
    basket = stranger.get("/basket/")
    assert "Please answer: School" in stranger.submit(basket, "pay", **PERSON).text
    sent = PERSON | filled(basket, "pay", {school: ["Hill"], age: ["7", "8"]})
    done = stranger.submit(stranger.submit(basket, "pay", **sent), "sandbox", outcome="paid")
    first, second = Booking.objects.order_by("id")
    assert (stored(booking=first), stored(booking=second)) == (["7", "Hill"], ["8", "Hill"])
    path = f"{first.order.get_absolute_url()}answers/"
    assert path in done.html
    stranger.submit(stranger.get(path), "answers", **{f"answer_{school.id}": "Dale"})
    assert stored() == ["7", "8", "Dale", "Dale"]


def test_a_season_ticket_has_one_name_for_all_its_nights(stranger):
    guest = ask("Guest", kind="name", per_ticket=True)
    subscription = subscribe(make_series(2), "A1", "A2")
    page = stranger.get(f"{order_of(subscription).get_absolute_url()}answers/")
    stranger.submit(page, "answers", **filled(page, "answers", {guest: ["Pat", "Sam"]}))
    names = [sorted(night.lines.values_list("guest_name", flat=True)) for night in nights(subscription)]
    assert names == [["Pat", "Sam"]] * 2


def test_a_buyer_changes_only_her_own_answers_and_only_until_the_show(booking, show, stranger):
    age = ask("Age", per_ticket=True, is_required=True)
    answer(other := buy(hold_seats(show, "A1"), email="bob@example.com"), "His")
    page = stranger.get(f"{booking.get_absolute_url()}answers/")
    assert ("His" in page.html, stranger.submit(page, "answers").status) == (False, 400)
    his = {f"answer_{age.id}_{other.lines.get().id}": "Hers"}
    assert "Saved" in stranger.submit(page, "answers", **filled(page, "answers", {age: ["9"]}), **his).text
    let_begin(show)
    assert stranger.submit(page, "answers", **filled(page, "answers", {age: ["10"]})).status == 410
    assert (stored(booking=booking), stored(booking=other)) == (["9"], ["His"])


def test_the_till_takes_answers_and_may_leave_out_required_ones(show, counter):
    school, _age = ask("School"), ask("Age", per_ticket=True, is_required=True)
    booking = hold(counter, show, "A1")
    assert "Answers of booking" in text(till(counter, booking, "answers"))
    submit(counter, address("answers", booking.id), **{f"answer_{school.id}": MARKUP})
    till(counter, booking, "cash")
    assert (fresh(booking).status, stored()) == ("confirmed", [MARKUP])
    page = counter.get(f"/admin/bookings/booking/{booking.id}/change/")
    assert (MARKUP in text(page), MARKUP in page.text) == (True, False)


def test_the_door_sees_chosen_answers_names_and_wheelchair_bookings(show, booking, role_client):
    ask("Private")
    ask("Needs help:", kind="yes_no", at_door=True)
    ask("Meal", per_ticket=True, at_door=True)
    ask("Guest", kind="name", per_ticket=True)
    party = buy(hold_seats(show, "A1", "A2"))
    Seat.objects.filter(row="A", number="1").update(access="wheelchair")
    answer(party, "Secret", "yes", MARKUP, "", "Nuts", "Zoë Guest")
    door, path = role_client("Door"), f"/admin/door/{show.id}/"

    def scan(ticket):
        return door.post(f"{path}scan/", {"door": "North", "key": nonce(), "code": ticket.code}).json()

    said = scan(party.tickets.get(line__guest_name="Zoë Guest"))
    assert (said["name"], said["note"]) == ("Zoë Guest", "Wheelchair booking · Needs help: Yes · Meal: Nuts")
    assert scan(booking.tickets.get())["note"] == ""
    (found,) = door.post(f"{path}search/", {"door": "North", "q": "zoe"}).json()["found"]
    assert "Meal: Nuts" in found["note"]
    listed = door.get(f"{path}list/")
    assert (text(listed).count("Wheelchair booking"), f"Meal: {MARKUP}" in text(listed)) == (2, True)
    assert [each for each in ("Secret", MARKUP) if each in listed.text] == []


def test_answers_follow_an_exchange_and_are_erased_even_where_no_buyer_is_named(show):
    ask("School"), ask("Age", per_ticket=True), ask("Guest", kind="name", per_ticket=True)
    old, other = sell(hold_at_counter(show, "A1", "A2")), make_show(per_row=2)
    answer(old, "Quokka Hill", "7", "Pat Quokka", "8", "Sam Quokka")
    new = move(old, other, "B1")
    assert [box.value for box in answers.fields_for([new])] == ["Quokka Hill", "7", "Pat Quokka"]
    assert [box.value for box in answers.fields_for([fresh(old)])] == ["Quokka Hill", "8", "Sam Quokka"]
    # As a sale that was imported with nothing but the names on its tickets.
    Booking.objects.filter(id=old.id).update(buyer="")
    put_in_the_past(show, other, days=8)
    set_up(retention_days=7)
    erase_people()
    assert (columns_with("quokka"), stored()) == (set(), [])


def test_choosing_other_seats_keeps_the_answers_that_still_apply(show, stranger):
    school, age = ask("School"), ask("Age", per_ticket=True)
    held = stranger.choose(stranger.open(show), "A1", "A2")
    stranger.submit(held, "pay", **filled(held, "pay", {school: ["Hill"], age: ["7", "8"]}))
    stranger.choose(stranger.open(show), "A1")
    assert (stored(), Line.objects.count()) == (["7", "Hill"], 1)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"kind": "choice", "options": "Only"}, "Give two or more"),
        ({"kind": "text", "options": "A\nB"}, "Only a choice has options"),
        ({"kind": "name"}, "Another question asks for the name"),
    ],
)
def test_staff_are_told_what_is_wrong_with_a_question(manager, fields, problem):
    add = "/admin/bookings/question/add/"
    submit(manager, add, form := open_form(manager, add), label="Guest", kind="name")
    assert problem in text(submit(manager, add, form, label="Other", **fields))
    assert Question.objects.get().per_ticket
