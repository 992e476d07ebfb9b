"""Permissions and the ready-made groups. Each migration adds what a group lacks, and takes nothing away."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import connections

MAY_SELL = "bookings.add_booking"
# Whoever may add a refund may give money back, by any route.
MAY_REFUND = "bookings.add_refund"
MAY_ADMIT = "bookings.change_ticket"
MAY_COMP = "bookings.give_comp"
# Whoever may issue gift cards may also see their codes.
MAY_ISSUE = "bookings.add_giftcard"
MAY_BLOCK = "bookings.change_place"
MAY_MAIL = "bookings.add_mail"
MAY_COPY = "venues.add_show"
MAY_PRICE = "venues.change_pricelist"
MAY_REPORT = "bookings.view_reports"
MAY_ERASE = "bookings.handle_personal_data"
MAY_INVOICE = "bookings.add_invoice"
MAY_RECORD_PAYMENT = "bookings.record_payment"
MAY_MERGE = "bookings.merge_customer"
MAY_LIST_CONSENT = "bookings.export_consent"
MAY_IMPORT = "bookings.import_sales"

_APPS = ("auth", "bookings", "venues")


def _each(app: str, actions: str, models: str) -> set[str]:
    return {f"{app}.{action}_{model}" for action in actions.split() for model in models.split()}


DOOR = {MAY_ADMIT}
BOX_OFFICE = {
    *DOOR,
    MAY_SELL,
    "bookings.change_booking",
    MAY_BLOCK,
    MAY_REFUND,
    # Buyers are told to collect waiting cash there, so they must be able to record paying it.
    "bookings.change_refund",
    "venues.view_show",
    "venues.view_series",
    *_each("bookings", "view", "booking payment refund mail giftcard waitlistentry"),
    "bookings.delete_waitlistentry",
    *_each("bookings", "view add change", "customer"),
    *_each("bookings", "view add", "invoice"),
    MAY_RECORD_PAYMENT,
}
MANAGER = {
    *BOX_OFFICE,
    MAY_REPORT,
    MAY_ERASE,
    *_each("venues", "view change", "organisersettings"),
    MAY_COMP,
    MAY_MAIL,
    MAY_PRICE,
    MAY_MERGE,
    MAY_LIST_CONSENT,
    MAY_IMPORT,
    *_each("bookings", "change", "payment mail"),
    *_each("bookings", "add change", "giftcard"),
    *_each("bookings", "view add change delete", "promotion code extra question"),
    *_each("venues", "view add change delete", "show series production venue zone tickettype label fund"),
    *_each("venues", "view add change delete", "membershipplan gate"),
    *_each("bookings", "view add change", "apikey"),
    *_each("bookings", "view add change delete", "receiver"),
    # `bookings.admin.setup.staff` keeps them from giving anyone more than they have themselves.
    *_each("auth", "view add change", "user"),
}
ROLES = {"Manager": MANAGER, "Box office": BOX_OFFICE, "Door": DOOR}


def install_roles(*, using: str, **signal: Any) -> None:
    if Permission._meta.db_table not in connections[using].introspection.table_names():
        return
    # Django makes permissions app by app, and has not reached all of these yet.
    for label in _APPS:
        create_permissions(
            apps.get_app_config(label), verbosity=0, using=using, apps=signal.get("apps", apps)
        )
    rows = Permission.objects.using(using).values_list("content_type__app_label", "codename", "id")
    ids = {f"{app}.{codename}": id_ for app, codename, id_ in rows}
    for name, permissions in ROLES.items():
        group, _is_new = Group.objects.using(using).get_or_create(name=name)
        # After a migration to an earlier state, some do not exist.
        group.permissions.add(*(ids[each] for each in permissions & ids.keys()))
