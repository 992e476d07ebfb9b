"""The form for a show: times on the venue's clock, a free slot, and its prices and tiers."""

from copy import copy
from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from bookings.admin.edit_pages import VersionedForm
from bookings.admin.fields import HoldTimeField
from bookings.admin.programme.price_grid import PriceGrid
from bookings.admin.programme.tier_rows import TierRows
from bookings.errors import Invalid
from bookings.inventory.edits import Allowance, Charge, charges_of
from bookings.inventory.price_lists import require_fit
from bookings.inventory.tier_edits import Terms, terms_of
from bookings.onsale.controls import NEED_A_ROOM
from bookings.orders.show_changes import has_takers, times_that_follow
from venues.models import PriceList, Production, Show, Venue
from venues.slots import free_slug, is_made_from, refuse_overlap
from venues.times import from_wall_clock, to_wall_clock

TIMES = ("starts_at", "ends_at", "sale_opens_at", "sale_closes_at")


def offer_lists(field: "forms.ModelChoiceField[PriceList]", venue_id: int | None) -> None:
    """Those of the venue. If that is still to be chosen, each says whose it is."""
    lists = PriceList.objects.filter(Q(venue=venue_id) if venue_id else Q())
    field.queryset = lists.select_related("venue").defer("venue__shapes")
    if not venue_id and Venue.objects.count() > 1:
        field.label_from_instance = lambda each: f"{each} ({each.venue})"  # type: ignore[method-assign,assignment]


class ShowForm(VersionedForm):
    hold_seconds = HoldTimeField(help_text="How long chosen places are kept while the buyer pays.")
    follow_list = forms.BooleanField(label="Go back to the list's prices", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        show = self.instance
        self.grid = PriceGrid.of(self, show) if show.pk else None
        self.tier_rows = (
            TierRows(self, terms_of(show), venue=show.venue, currency=show.currency) if show.pk else None
        )
        # None leaves them as they are.
        self.tiers: list[tuple[str, Terms]] | None = None
        if isinstance(lists := self.fields.get("price_list"), forms.ModelChoiceField):
            offer_lists(lists, show.venue_id if show.pk else None)
            lists.empty_label = "None: it has its own prices"
        self.prices: dict[tuple[int, int], Charge] = {}
        self.capacities: dict[int, int] = {}
        self.allowances: dict[int, Allowance] = {}
        # Checking the form writes what was typed onto the instance.
        self.before = copy(show)
        # The times that were left alone, and have moved with the start.
        self.followed: list[str] = []
        for name in TIMES:
            if show.pk and (instant := getattr(show, name)):
                self.initial[name] = to_wall_clock(instant, show.venue.timezone).replace(
                    second=0, microsecond=0
                )
        if show.pk and isinstance(productions := self.fields.get("production"), forms.ModelChoiceField):
            productions.queryset = _in_repertoire(besides=show.production_id)
        if slug := self.fields.get("slug"):
            slug.required = False
            slug.label = "Web address"
            slug.help_text = "The end of the show's web address. Leave empty to have one made."
            if show.status == Show.Status.PUBLISHED:
                slug.help_text = (
                    "The end of the show's web address. Changing it breaks links that people have."
                )

    def _get_validation_exclusions(self) -> set[str]:
        # The overlap constraint's condition reads these, and Django fails on one that is excluded.
        return super()._get_validation_exclusions() - {"status", "is_series"}  # type: ignore[misc]

    def clean_currency(self) -> str:
        return self.cleaned_data["currency"].upper()

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        show = self.instance
        venue = data.get("venue") if "venue" in self.fields else show.venue
        self._place_times(venue)
        self._protect_sales()
        self._check_waiting_room()
        if venue and data.get("starts_at") and data.get("ends_at"):
            self._fit_in(venue)
        # Prices belong to a venue's zones, so a show that changes venue starts with none.
        if self.grid and venue == show.venue:
            self.prices = self.grid.clean_prices(data.get("currency", show.currency))
            self.capacities = self.grid.clean_capacities()
            self.allowances = self.grid.clean_allowances(data.get("currency", show.currency))
        if (
            self.tier_rows
            and venue == show.venue
            and (self.tier_rows.have_changed or "currency" in self.changed_data)
        ):
            self.tiers = self.tier_rows.clean(data.get("currency", show.currency))
        if venue:
            self._follow_list(venue)
        if data.get("group_size") and data["group_size"] > data.get("max_tickets", data["group_size"]):
            self.add_error(
                "group_size", "No booking has that many. Raise “Tickets per booking” under Limits too."
            )
        return data

    def _follow_list(self, venue: Venue) -> None:
        """Choosing a list brings its prices. What is typed over them makes them the show's own."""
        data, show = self.cleaned_data, self.instance
        if show.pk and venue != show.venue and "price_list" not in self.changed_data:
            data["price_list"] = show.price_list = None
        if price_list := data.get("price_list"):
            try:
                require_fit(price_list, venue_id=venue.id, currency=data.get("currency", show.currency))
            except Invalid as problem:
                self.add_error("price_list", str(problem))
            if "price_list" in self.changed_data or data.get("follow_list"):
                stored = charges_of(show) if show.pk else {}
                edited = {key for key in {*stored, *self.prices} if stored.get(key) != self.prices.get(key)}
                kept = {key: charge for key, charge in charges_of(price_list).items() if key not in edited}
                self.prices = kept | {key: charge for key, charge in self.prices.items() if key in edited}
        data["has_own_prices"] = show.has_own_prices = bool(
            price_list and self.prices != charges_of(price_list)
        )

    def _protect_sales(self) -> None:
        data, show, now = self.cleaned_data, self.before, timezone.now()
        if show.status != Show.Status.PUBLISHED:
            return
        problems: dict[str, str] = {
            name: "That is in the past, and people are booked for this show. Check the date and the year."
            for name in ("starts_at", "ends_at")
            if name in self.changed_data and data.get(name) and data[name] <= now
        }
        if "production" in self.changed_data and data.get("production"):
            problems["production"] = (
                f"People are booked for “{show.production}”, so this show cannot become another production. "
                "Cancel it and add a new show, or correct the title on the production's own page."
            )
        if problems and has_takers(show):
            for name, problem in problems.items():
                self.add_error(name, problem)

    def _check_waiting_room(self) -> None:
        if self.cleaned_data.get("queue_capacity") or "queue_capacity" in self.errors:
            return
        for name in filter(self.cleaned_data.get, NEED_A_ROOM):
            self.add_error(name, "This needs a waiting room. Say how many may shop at once, or clear it.")

    def _place_times(self, venue: Venue | None) -> None:
        data, show = self.cleaned_data, self.instance
        for name in TIMES:
            if not data.get(name):
                continue
            if not venue:
                del data[name]
            elif show.pk and venue == show.venue and name not in self.changed_data:
                # The stored instant may have seconds, or fall in an hour that happens twice.
                data[name] = getattr(show, name)
            else:
                try:
                    data[name] = from_wall_clock(data[name], venue.timezone)
                except forms.ValidationError as error:
                    self.add_error(name, error)
        if show.pk and venue == show.venue and "starts_at" in self.changed_data and data.get("starts_at"):
            following = times_that_follow(show, starts_at=data["starts_at"], now=timezone.now())
            self.followed = [name for name in following if name not in self.changed_data]
            data |= {name: following[name] for name in self.followed}
        opens, closes = data.get("sale_opens_at"), data.get("sale_closes_at") or data.get("starts_at")
        if opens and closes and opens >= closes and "sale_closes_at" not in self.errors:
            self.add_error(
                "sale_opens_at", "The sale must open before it closes, by default when the show starts."
            )

    def _has_outgrown_its_address(self) -> bool:
        """No one has a draft's address yet, so it follows the production and the day."""
        show, changed = self.before, set(self.changed_data)
        if not show.pk or show.status != Show.Status.DRAFT or "slug" in changed:
            return False
        return bool(changed & {"production", "starts_at"}) and is_made_from(show.slug, show.production.title)

    def _fit_in(self, venue: Venue) -> None:
        data, show = self.cleaned_data, self.instance
        if data["ends_at"] <= data["starts_at"]:
            self.add_error("ends_at", "The show must end after it starts.")
            return
        wanted = Show(id=show.pk, venue=venue, starts_at=data["starts_at"], ends_at=data["ends_at"])
        if (data.get("slug") == "" or self._has_outgrown_its_address()) and data.get("production"):
            wanted.production = data["production"]
            data["slug"] = show.slug if show.status == Show.Status.PUBLISHED else free_slug(wanted)
        try:
            refuse_overlap(wanted)
        except forms.ValidationError as error:
            self.add_error("starts_at", error)


def _in_repertoire(*, besides: int) -> QuerySet[Production]:
    """Without those last shown over a year ago, which in time are most. A new show may revive any."""
    shows = Show.objects.filter(production=OuterRef("id"))
    is_recent = Exists(shows.filter(ends_at__gt=Now() - timedelta(days=365)))
    return Production.objects.filter(Q(id=besides) | is_recent | ~Exists(shows))
