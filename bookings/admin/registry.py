"""Which models have pages. Importing one of our modules registers its own."""

from django.apps import apps
from django.contrib import admin
from django_otp.plugins.otp_static import admin as recovery_admin
from django_otp.plugins.otp_totp import admin as app_admin
from django_q import admin as task_admin

from bookings.admin import menu
from bookings.admin.audience import customers, memberships, questions
from bookings.admin.programme import productions, series, shows, venues
from bookings.admin.sales import (
    bookings,
    extras,
    funds,
    gift_cards,
    invoices,
    orders,
    payments,
    promotions,
    subscribers,
    waitlist,
)
from bookings.admin.setup import api_keys, organiser, staff, webhooks

__all__ = [
    "api_keys",
    "bookings",
    "customers",
    "extras",
    "funds",
    "gift_cards",
    "invoices",
    "memberships",
    "orders",
    "organiser",
    "payments",
    "productions",
    "promotions",
    "questions",
    "series",
    "shows",
    "staff",
    "subscribers",
    "venues",
    "waitlist",
    "webhooks",
]


for label, heading in menu.APP_HEADINGS.items():
    apps.get_app_config(label).verbose_name = heading

# Schedules install themselves, and their form would let staff run any Python function.
_TASKS = (task_admin.Schedule, task_admin.Success, task_admin.Failure, task_admin.OrmQ)
# These pages would show everyone's keys and recovery codes.
_SECRETS = (app_admin.TOTPDevice, recovery_admin.StaticDevice)
for model in (*_TASKS, *_SECRETS):
    if admin.site.is_registered(model):
        admin.site.unregister(model)
