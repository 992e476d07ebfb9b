"""Reading customers. Access needs and staff's notes stay in the admin."""

from typing import Annotated, Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from ninja import Query, Router
from pydantic import BaseModel, Field

from bookings import models
from bookings.api.cursors import Page, Paging, read_page
from bookings.api.endpoints import IdInPath, Scope, not_found, reads
from bookings.customers import consent, records
from bookings.models import ApiKey
from bookings.views.forms import AddressForm

router = Router(tags=["Customers"])


class Customer(BaseModel):
    id: int
    name: str
    email: str
    phone: str
    address: str
    language: str
    wants_news: bool = Field(description="They have agreed to news at this address, and not withdrawn that.")
    merged_into: int | None = Field(description="Set on a duplicate, which keeps only its address.")
    is_erased: bool = Field(description="Nothing is left of them here. Delete your copy too.")


class CustomerPage(Page[Customer]):
    pass


class CustomersQuery(Paging):
    email: Annotated[str, Field(max_length=254)] | None = None


def _customers() -> QuerySet[models.Customer]:
    return models.Customer.objects.annotate(
        wants_news=Exists(consent.standing().filter(customer=OuterRef("id")))
    )


def _customer(row: Any) -> Customer:
    stored = {name: getattr(row, name) for name in ("id", "name", "email", "phone", "address", "language")}
    is_erased = not (row.name or row.email)
    return Customer(**stored, wants_news=row.wants_news, merged_into=row.merged_into_id, is_erased=is_erased)


@reads(router, "customers/", Scope.CUSTOMERS)
def list_customers(key: ApiKey, query: Query[CustomersQuery]) -> CustomerPage:
    """List customers.

    Erased and merged ones too, so that a copy can follow.
    """
    found = _customers()
    if query.email is not None:
        form = AddressForm({"email": query.email})
        found = found.filter(records.with_address([form.cleaned_data["email"]] if form.is_valid() else []))
    if since := query.changed_since:
        decided = models.Consent.objects.filter(at__gte=since).values("customer")
        found = found.filter(Q(changed_at__gte=since) | Q(id__in=decided))
    return read_page(CustomerPage, "customers/", query, found, lambda page: map(_customer, page))


@reads(router, "customers/{id}/", Scope.CUSTOMERS)
def get_customer(key: ApiKey, id: IdInPath) -> Customer:
    """Read a customer."""
    if not (row := _customers().filter(id=id).first()):
        raise not_found("customer")
    return _customer(row)
