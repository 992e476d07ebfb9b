from django import template

from bookings import modes

register = template.Library()
register.simple_tag(modes.has_test_key)
register.simple_tag(modes.is_unpaid)
