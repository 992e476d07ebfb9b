"""Customers from a file, with their consent and membership; and the person on any other line."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone

from bookings.customers import memberships, records
from bookings.db import locks, transactions
from bookings.imports.reports import Report, name_lines
from bookings.imports.tables import BadLine, Record, Table
from bookings.models import Consent, Customer, Membership
from venues.emails import clean_email
from venues.models import MembershipPlan
from venues.plans.plan import PlanError
from venues.plans.text import keyword
from venues.plans.validate import quoted

T = TypeVar("T")
# Each batch is a transaction that buyers may have to wait for, so it is kept to a fraction of a second.
BATCH = 300
USUAL_WORDING = "Given in the previous system."


class Person(NamedTuple):
    name: str
    email: str
    phone: str
    address: str
    language: str

    @property
    def key(self) -> str:
        """Without an e-mail address, it takes the same name, phone and address to be the same person."""
        return self.email.lower() or "\n".join([self.name.casefold(), self.phone, self.address])


class People:
    """Reads who a line is about. A bad address is no reason to lose their seat."""

    def __init__(self) -> None:
        self._cleaned: dict[str, str] = {"": ""}
        self.bad_addresses: list[int] = []

    def on(self, record: Record) -> Person:
        typed, last = record.text("email", 300), record.text("last_name", 99)
        if typed not in self._cleaned:
            self._cleaned[typed] = _address_in(typed)
        if typed and not self._cleaned[typed]:
            self.bad_addresses.append(record.line)
        # Beside a first name, "Name" is the last.
        parts = [record.text("first_name", 100), last or record.text("name", 99)]
        name = (record.text("name") if last or not parts[0] else "") or " ".join(filter(None, parts))
        town = " ".join(filter(None, [record.text("postcode", 20), record.text("city", 70)]))
        address = "\n".join(filter(None, [record.text("address"), record.text("address_2", 100), town]))
        language = record.text("language")[:2].lower()
        language = language if language in settings.SITE_LANGUAGES else settings.SITE_LANGUAGES[0]
        return Person(name, self._cleaned[typed], record.text("phone", 40), address, language)

    def warn(self, report: Report) -> None:
        if self.bad_addresses:
            lines = name_lines(self.bad_addresses)
            report.warnings.append(f"{lines}: The e-mail address is not valid, so it is taken without one.")


def _address_in(typed: str) -> str:
    try:
        return clean_email(typed.removeprefix("mailto:"))
    except ValidationError:
        return ""


def batches(things: Sequence[T]) -> Iterator[Sequence[T]]:
    return (things[start : start + BATCH] for start in range(0, len(things), BATCH))


def known(people: Iterable[Person]) -> dict[str, Customer]:
    """Their rows, by `Person.key`."""
    people = list(people)
    names = {each.name for each in people if not each.email}
    found = list(Customer.objects.filter(records.with_address({each.email for each in people})))
    found += records.everyone().filter(email="", name__in=names) if names else []
    return {Person(row.name, row.email, row.phone, row.address, "").key: row for row in found}


def add_missing(people: Iterable[Person]) -> None:
    """The caller has the lock of imports. No record that exists is changed."""
    first = {each.key: each for each in reversed(list(people))}
    there = known(each for each in first.values() if not each.email)
    new = [Customer(**first[key]._asdict()) for key in sorted(first) if key not in there]
    Customer.objects.bulk_create(new, ignore_conflicts=True)


def lock_imports() -> None:
    """Makes the batches of two imports take turns, so that each sees what the other has added."""
    locks.lock_form("imports")


class _Row(NamedTuple):
    person: Person
    details: dict[str, str]
    consent: Consent | None
    membership: Membership | None


def import_customers(table: Table, report: Report, *, save: bool) -> Iterator[None]:
    """Yields after each batch. Only what a record lacks is filled in, and no one's decision is overruled."""
    if not table.columns.keys() & {"name", "last_name", "email"}:
        raise PlanError("No column has names or e-mail addresses. Say which does.")
    people, rows = People(), dict[str, _Row]()
    reader = _Reader(table)
    for record in table.records:
        try:
            record.require_whole()
            row = reader.row(record, people.on(record))
            if row.person.key in rows:
                raise BadLine("The same person is on an earlier line.")
            rows[row.person.key] = row
        except BadLine as problem:
            report.left_out.append((record.line, str(problem)))
    people.warn(report)
    for batch in batches(list(rows.values())):
        there = known(row.person for row in batch)
        for row in batch:
            report.already += row.person.key in there
            if row.person.key not in there:
                report.new += 1
                news = "Wants news" if row.consent else ""
                report.note([*row.person[:4], news, str(row.membership or "")])
        if save:
            _store(batch)
        yield


class _Reader:
    def __init__(self, table: Table) -> None:
        self.plans = {keyword(plan.name): plan for plan in MembershipPlan.objects.all()}
        self.orders = {column: table.orders_for(column) for column in ("consent_date", "member_until")}
        self.zone = ZoneInfo(memberships.timezone_of_members())

    def row(self, record: Record, person: Person) -> _Row:
        if not (person.name or person.email):
            raise BadLine("It has no name and no valid e-mail address.")
        details = {"notes": record.text("notes", 2000), "access_needs": record.text("access_needs", 500)}
        details |= {"name": person.name, "phone": person.phone, "address": person.address}
        return _Row(person, details, self._consent(record, person), self._membership(record))

    def _consent(self, record: Record, person: Person) -> Consent | None:
        if not (record.flag("consent") and person.email):
            return None
        given = record.moment("consent_date", self.orders["consent_date"])
        at = given.replace(tzinfo=given.tzinfo or self.zone).astimezone(UTC) if given else timezone.now()
        wording = record.text("consent_wording", 440) or USUAL_WORDING
        wording += "" if given else " (Its date is not known. This is that of the import.)"
        return Consent(is_given=True, wording=wording, source=Consent.Source.IMPORT, at=at)

    def _membership(self, record: Record) -> Membership | None:
        if not (name := record.text("membership")):
            return None
        if not (plan := self.plans.get(keyword(name))):
            raise BadLine(f"There is no membership called {quoted(name)}. Add it first.")
        if not (until := record.moment("member_until", self.orders["member_until"])):
            raise BadLine("A membership needs the day that it ends, in a column “member until”.")
        ends_at, now = datetime.combine(until.date() + timedelta(days=1), time(), self.zone), timezone.now()
        return memberships.lasting(Membership(plan=plan), now, ends_at) if ends_at > now else None


@transactions.whole_transaction
def _store(batch: Sequence[_Row]) -> None:
    lock_imports()
    add_missing(row.person for row in batch)
    there = known(row.person for row in batch)
    ids = {key: each.merged_into_id or each.id for key, each in there.items()}
    locked = {
        each.id: each for each in locks.lock_customers({*ids.values(), *(e.id for e in there.values())})
    }
    decided = set(Consent.objects.filter(customer__in=list(locked)).values_list("customer", flat=True))
    for row in (each for each in batch if each.person.key in there):
        own, customer = there[row.person.key], locked[ids[row.person.key]]
        if lacking := {
            name: value for name, value in row.details.items() if value and not getattr(customer, name)
        }:
            records.touch(customer, **lacking)
        if row.consent and own.id not in decided:
            row.consent.pk, row.consent.customer = None, own
            row.consent.save()
        if (
            row.membership
            and not Membership.objects.filter(
                customer__in=records.family(customer),
                plan=row.membership.plan,
                ends_at__gte=row.membership.ends_at,
            ).exists()
        ):
            row.membership.pk, row.membership.customer = None, customer
            row.membership.save()
