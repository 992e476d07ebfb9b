"""One record for each person: making, finding, changing and merging them."""

import re
from collections.abc import Collection, Iterable

from django.db import IntegrityError, transaction
from django.db.models import BigIntegerField, Exists, F, Func, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce, Lower, Now
from django.db.models.lookups import In

from bookings.db import locks, rows, transactions
from bookings.errors import Invalid, Outdated, Refused
from bookings.models import Booking, Consent, Customer, GiftCard, Item, Mail, Membership, Order
from bookings.models.base import RANDOM_TOKEN, new_token
from bookings.tickets import near_names
from bookings.tickets.search import MAX_WORDS, Searchable, check_length

DETAILS = ("name", "phone", "address", "access_needs", "notes")
PERSONAL = (*DETAILS, "email")
# More is no help at a till: typing another letter is quicker than reading.
MAX_FOUND = 8
# Fewer digits are part of too many numbers. The last of them are enough, whatever the dialling code.
PHONE_DIGITS = range(5, 10)
# The id of the record that a row is, or was merged into.
SURVIVOR = Coalesce("merged_into", "id", output_field=BigIntegerField())


def everyone() -> QuerySet[Customer]:
    """Without duplicates that were merged, and people who were erased."""
    return Customer.objects.filter(merged_into=None).exclude(name="", email="")


def with_address(emails: Iterable[str], column: str = "email") -> Q:
    """In any capitals. It is said so that the column's index serves."""
    lowered = [Lower(Value(each)) for each in emails if each]
    return Q(In(Lower(column), lowered)) & ~Q(**{column: ""}) if lowered else Q(pk__in=[])


def row_of(email: str) -> Customer | None:
    """The row that has the address, which may be a merged duplicate."""
    return Customer.objects.filter(with_address([email])).first()


def of_address(email: str) -> Customer | None:
    row = row_of(email)
    return row and row.survivor


def first_record(*, name: str, email: str, language: str) -> rows.Statement:
    """Anyone can buy with any address, so a purchase never changes a record that exists."""
    return rows.unless_there(Customer(name=name, email=email, language=language))


def family(customer: Customer) -> QuerySet[Customer]:
    """The record and the duplicates that were merged into it."""
    return Customer.objects.filter(Q(id=customer.id) | Q(merged_into=customer.id))


def other_addresses(customer: Customer) -> list[str]:
    return [each for each in addresses(customer) if each != customer.email]


def addresses(customer: Customer) -> list[str]:
    return list(family(customer).exclude(email="").order_by("id").values_list("email", flat=True))


def bookings_of(customer: Customer) -> QuerySet[Booking]:
    return Booking.objects.filter(id__in=_ids_of(Booking, customer))


def cards_of(customer: Customer) -> QuerySet[GiftCard]:
    """Their own credit, also what they got for having no room or for a resale."""
    cards, theirs = GiftCard.objects.values("id").order_by(), _ids_of(Booking, customer)
    own = cards.filter(customer__in=family(customer)).union(
        cards.filter(remedies__ticket__booking__in=theirs), cards.filter(resales__ticket__booking__in=theirs)
    )
    return GiftCard.objects.filter(id__in=own)


def items_of(customer: Customer) -> QuerySet[Item]:
    return Item.objects.filter(id__in=_ids_of(Item, customer))


def _ids_of(model: type[Booking | Item], customer: Customer) -> list[int]:
    by_address = model.objects.filter(with_address(addresses(customer)))
    named = model.objects.filter(order__customer__in=family(customer), email="")
    return [row_id for found in (by_address, named) for row_id in found.values_list("id", flat=True)]


def matching(term: str) -> QuerySet[Customer]:
    """By part of a name or of any address that they have had, or by the end of a phone number."""
    check_length(term := term.replace("\0", " "))
    digits = re.sub(r"[^0-9]", "", term)
    if len(digits) >= PHONE_DIGITS[0] and not re.search(r"[^0-9\s+()./-]", term):
        plain = Func("phone", template="regexp_replace(%(expressions)s, '[^0-9]', '', 'g')")
        numbers = everyone().exclude(phone="").alias(plain=plain)
        return numbers.filter(plain__contains=digits[-PHONE_DIGITS[-1] :].lstrip("0"))
    words = [word for word in term.replace(",", " ").split() if any(map(str.isalnum, word))][:MAX_WORDS]
    known = Customer.objects.alias(words=Searchable("name", "email")).exclude(name="", email="")
    found = known.filter(*(Q(words__contains=Searchable(Value(word))) for word in words))
    survivors = found.values(survivor=SURVIVOR)
    return everyone().filter(id__in=survivors) if words else everyone().none()


def near(term: str, *, every_word: bool) -> list[int]:
    """The ids of those whose names are nearly that, the nearest first."""
    return near_names.nearest_first(near_names.buyers(term, everyone(), every_word))


def find(term: str) -> list[Customer]:
    """For the till: matches, and then near matches."""
    found = list(matching(term).order_by("name", "id")[:MAX_FOUND])
    ids = near(term, every_word=bool(found)) if len(found) < MAX_FOUND else []
    others = Customer.objects.in_bulk(ids)
    return list(dict.fromkeys([*found, *(others[each] for each in ids)]))[:MAX_FOUND]


def lock(customer_id: int) -> Customer:
    """The record, or the one that it has been merged into."""
    (row,) = locks.lock_customers([customer_id])
    return lock(row.merged_into_id) if row.merged_into_id else row


def touch(customer: Customer, **values: object) -> None:
    """Of a locked record. A form that was opened before is now out of date."""
    Customer.objects.filter(id=customer.id).update(version=F("version") + 1, changed_at=Now(), **values)
    customer.refresh_from_db()


@transactions.whole_transaction
def change_details(*, customer: Customer, **details: str) -> None:
    row = lock(customer.id)
    if row.login_key == customer.login_key:
        touch(row, **details)


def change_address(customer: Customer, email: str, *, keep_old: bool) -> None:
    """Of a locked record. With `keep_old`, what was bought with the old address stays in their history."""
    old, other = customer.email, row_of(email)
    _end_links(addresses(customer))
    if other and other != customer:
        if other.merged_into_id != customer.id:
            raise Refused(f"{other.survivor} has that address. Merge the two if they are one.")
        Customer.objects.filter(id=other.id).update(email="", changed_at=Now())
        other.consents.update(customer=customer)
    try:
        with transaction.atomic():
            touch(customer, email=email, login_key=new_token())
    except IntegrityError as error:
        raise Outdated("Someone has just used that address.") from error
    if keep_old and old and old.lower() != email.lower():
        Customer.objects.create(email=old, merged_into=customer)


def disown(customer: Customer, emails: Collection[str]) -> None:
    """Other addresses of a locked record that are someone else's. What was bought with them goes too."""
    for row in customer.duplicates.filter(with_address(emails)):
        # The row stays theirs, as memberships and credit may be on it.
        wipe(Customer.objects.filter(id=row.id))
        sold = Booking.objects.filter(with_address([row.email])).exclude(confirmed_at=None)
        paid = Item.objects.filter(with_address([row.email])).exclude(paid_at=None)
        if first := sold.order_by("id").first() or paid.order_by("id").first():
            rows.run(*first_record(name=first.name, email=row.email, language=row.language))
        _end_links([row.email])


def _end_links(emails: Iterable[str]) -> None:
    """A link that is on its way must not open an account that is no longer its reader's."""
    Mail.objects.filter(with_address(emails, "to"), kind=Mail.Kind.SIGN_IN).delete()


@transactions.whole_transaction
def merge(*, keep: Customer, duplicate: Customer) -> None:
    locks.lock_shows([])
    absorb(keep=keep, duplicate=duplicate)


def absorb(*, keep: Customer, duplicate: Customer) -> None:
    """What only the duplicate has is taken over, and where the two differ its words go into the notes."""
    if keep == duplicate:
        raise Invalid("Choose two different customers.")
    locked = {each.id: each for each in locks.lock_customers([keep.id, duplicate.id])}
    keep, duplicate = locked[keep.id], locked[duplicate.id]
    if duplicate.merged_into_id == keep.id:
        return
    if everyone().filter(id__in=list(locked)).count() < 2:
        raise Outdated("One of them has just been merged or erased, so nothing was changed.")
    values: dict[str, str] = {}
    differing = []
    for name in DETAILS:
        own, theirs = getattr(keep, name), getattr(duplicate, name)
        if own and theirs and own != theirs and name in ("access_needs", "notes"):
            values[name] = f"{own}\n{theirs}"
        else:
            values[name] = own or theirs
            differing += [f"Other {name}: {theirs}"] if theirs not in ("", values[name]) else []
    values["notes"] = "\n".join(filter(None, [values["notes"], *differing]))
    takes_address = not keep.email and duplicate.email
    email = duplicate.email
    _end_links(addresses(duplicate))
    duplicate.duplicates.update(merged_into=keep, changed_at=Now())
    left = dict.fromkeys(PERSONAL if takes_address else DETAILS, "")
    touch(duplicate, merged_into=keep, login_key=new_token(), **left)
    if takes_address:
        duplicate.consents.update(customer=keep)
    touch(keep, email=keep.email or email, **values)


def has_bought() -> list[Exists]:
    """Of a customer's row: that a booking has its address, and that an item has."""
    named = (model.objects.exclude(email="").alias(lower=Lower("email")) for model in (Booking, Item))
    return [Exists(each.filter(lower=Lower(OuterRef("email")))) for each in named]


def forget_unused(emails: Collection[str]) -> None:
    """A record that was only made from purchases goes when none of them has its address any more."""
    own = {"customer": OuterRef("id")}
    kept_for = [
        *has_bought(),
        *(Exists(model.objects.filter(**own)) for model in (Consent, Membership, GiftCard)),
        Exists(Order.objects.filter(~Q(name="", email=""), **own)),
        Exists(Customer.objects.filter(merged_into=OuterRef("id"))),
    ]
    bare = Customer.objects.filter(with_address(emails), merged_into=None, **dict.fromkeys(DETAILS[1:], ""))
    unused = bare.filter(*(~each for each in kept_for))
    if ids := list(unused.values_list("id", flat=True)):
        locks.lock_customers(ids)
        wipe(unused.filter(id__in=ids))


def wipe(customers: QuerySet[Customer]) -> None:
    """Their links and logins end with it."""
    Consent.objects.filter(customer__in=customers).delete()
    blank = dict.fromkeys(PERSONAL, "")
    secrets = {"token": RANDOM_TOKEN, "login_key": RANDOM_TOKEN}
    customers.update(version=F("version") + 1, changed_at=Now(), **secrets, **blank)
