"""For `changes.html`."""

from django import template

from bookings.tickets.changes import since_they_came

register = template.Library()
register.simple_tag(since_they_came, name="changes_since")
