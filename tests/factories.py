from datetime import timedelta

import factory
from django.utils import timezone
from factory.django import DjangoModelFactory

from venues import models


class VenueFactory(DjangoModelFactory):
    class Meta:
        model = models.Venue

    name = factory.Sequence("Hall {}".format)


class ZoneFactory(DjangoModelFactory):
    class Meta:
        model = models.Zone

    venue = factory.SubFactory(VenueFactory)
    name = factory.Sequence("Zone {}".format)


class ProductionFactory(DjangoModelFactory):
    class Meta:
        model = models.Production

    title = "The Tempest"


class TicketTypeFactory(DjangoModelFactory):
    class Meta:
        model = models.TicketType
        django_get_or_create = ["name"]

    name = "Adult"


class ShowFactory(DjangoModelFactory):
    class Meta:
        model = models.Show

    production = factory.SubFactory(ProductionFactory)
    venue = factory.SubFactory(VenueFactory)
    slug = factory.Sequence("show-{}".format)
    starts_at = factory.Sequence(lambda n: timezone.now() + timedelta(days=30, hours=3 * n))
    ends_at = factory.LazyAttribute(lambda show: show.starts_at + timedelta(hours=2))


class PriceFactory(DjangoModelFactory):
    class Meta:
        model = models.Price

    show = factory.SubFactory(ShowFactory)
    zone = factory.SubFactory(ZoneFactory, venue=factory.SelfAttribute("..show.venue"))
    ticket_type = factory.SubFactory(TicketTypeFactory)
    amount_minor = 2500
