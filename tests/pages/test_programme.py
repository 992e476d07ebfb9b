from datetime import UTC, datetime, timedelta

import pytest

from bookings.orders.cancellations import cancel_show
from bookings.views import programme
from tests.factories import ProductionFactory
from tests.helpers import hold_standing, make_show, pass_deadline
from tests.prices.steps import add_type
from tests.seasons.steps import let_begin
from venues.descriptions import to_html
from venues.models import Label, Production


def make_run(title, count, first=datetime(2099, 1, 29, 19, 30, tzinfo=UTC), venue=None, **fields):
    production = ProductionFactory(
        title=title, slug=title.lower().replace(" ", "-").encode("ascii", "ignore").decode()
    )
    shows = []
    for day in range(count):
        shows.append(
            make_show(
                rows="",
                standing=30,
                venue=venue,
                production=production,
                starts_at=first + timedelta(day),
                **fields,
            )
        )
        venue = shows[0].venue
        fields.pop("timezone", None)
    return shows


def links(page, shows):
    return [show for show in shows if f'href="{show.get_absolute_url()}"' in page.html]


def test_a_long_run_is_one_card_and_a_short_one_has_its_dates(ann):
    long, short = make_run("Hamlet", 5), make_run("Recital", 2)
    page = ann.get("/")
    assert "29 Jan – 2 Feb 20995 dates" in page.text
    assert links(page, long + short) == short
    assert links(ann.get("/productions/hamlet/"), long + short) == long


def test_one_date_has_no_tools_and_no_other_dates(ann):
    (show,) = make_run("Hamlet", 1)
    assert ("Search" in ann.get("/").text, "Other dates" in ann.open(show).text) == (False, False)


def test_from_is_the_ordinary_price_and_names_its_type(ann):
    shows = make_run("Hamlet", 4)
    add_type(shows[0], "Child", 500)
    assert "€25.00 Adult" in ann.get("/").text
    shows[3].prices.update(amount_minor=1800)
    assert "from €18.00 Adult" in ann.get("/").text


def test_every_price_on_a_show_names_its_type_and_each_box_has_its_price(ann, show):
    add_type(show, "Child", 500)
    show.prices.filter(zone__name="Floor", ticket_type__name="Adult").update(amount_minor=1500)
    text = ann.open(show).text
    for words in ("Floor, Adult €15.00", "Adult€15.00 – €25.00", "Child€5.00", "Adult €25.00Child €5.00"):
        assert words in text


def test_a_production_has_its_dates_with_what_is_left_and_their_labels(ann):
    shows = make_run("Hamlet", 5)
    shows[1].labels.add(relaxed := Label.objects.create(name="Relaxed", description="Come and go."))
    for _ in range(3):
        hold_standing(shows[0], 10)
    hold_standing(shows[1], 10)
    cancel_show(show_id=shows[4].id)
    draft = make_show(venue=shows[0].venue, production=shows[0].production, publish=False)
    page = ann.get("/productions/hamlet/")
    assert links(page, [*shows, draft]) == shows[:4]
    for words in ("January 2099", "Sold out", "Relaxed €25.00 Adult 20 left", "Relaxed · Come and go."):
        assert words in page.text
    assert links(ann.get(f"/productions/hamlet/?label={relaxed.id}"), shows) == [shows[1]]
    page = ann.open(shows[1])
    assert 'href="/productions/hamlet/">Other dates' in page.html
    assert "Relaxed Come and go." in page.text


def test_a_run_is_sold_out_only_when_its_last_date_is(ann):
    shows = make_run("Hamlet", 4, max_tickets=30)
    holds = [hold_standing(show, 30) for show in shows]
    assert "Sold out" in ann.get("/").text
    pass_deadline(holds[-1])
    assert "Sold out" not in ann.get("/").text


def test_a_production_has_no_page_until_it_is_published_and_keeps_it_afterwards(ann):
    make_run("Secret", 1, publish=False)
    assert [ann.get(f"/productions/{slug}/").status for slug in ("secret", "nothing")] == [404, 404]
    let_begin(make_run("Hamlet", 1)[0])
    assert "There are no more dates." in ann.get("/productions/hamlet/").text


def test_search_and_filters_narrow_the_list_and_the_calendar(ann):
    hamlet, faust = make_run("Hamlet", 3), make_run("Faust", 3)
    Production.objects.filter(slug="faust").update(text="With Zoë Müller")
    hamlet[2].labels.add(label := Label.objects.create(name="Captioned"))
    for query, found in {
        "q=zoe+MULLER": faust,
        "q=captioned": hamlet[2:],
        f"venue={hamlet[0].venue_id}": hamlet,
        f"label={label.id}": hamlet[2:],
        f"label={label.id}&q=faust": [],
        "q=%00%22%3E%3Cscript%3E": [],
        "venue=x&label=" + "9" * 30 + "&page=0&month=%00": hamlet + faust,
    }.items():
        for view in ("list", "calendar"):
            page = ann.get(f"/?view={view}&{query}")
            assert (links(page, hamlet + faust), "No show matches" in page.text) == (found, not found)
            assert '"><script>' not in page.html


def test_the_calendar_goes_by_the_venues_days_and_skips_empty_months(ann):
    late = make_run("Hamlet", 2, datetime(2099, 1, 30, 12, 30, tzinfo=UTC), timezone="Pacific/Auckland")
    summer = make_run("Faust", 2, datetime(2099, 7, 1, 19, tzinfo=UTC))
    for month, found in {"": late[:1], "2099-02": late[1:], "2099-03": summer, "2150-01": summer}.items():
        assert links(ann.get(f"/?view=calendar&month={month}"), late + summer) == found
    page = ann.get("/?view=calendar&month=2099-02")
    assert ["month=2099-01" in page.html, "month=2099-07" in page.html, "Sun, 1 Feb" in page.text] == [
        True
    ] * 3


def test_many_productions_come_in_pages(ann, monkeypatch):
    monkeypatch.setattr(programme, "PRODUCTIONS_PER_PAGE", 2)
    shows = [make_run(title, 1)[0] for title in ("A", "B", "C")]
    assert [links(ann.get(f"/?page={number}"), shows) for number in (1, 2, 3)] == [shows[:2], shows[2:], []]


@pytest.mark.parametrize("path", ["/", "/?view=calendar", "/productions/hamlet/"])
def test_a_page_costs_the_same_for_any_season_and_nothing_in_a_rush(
    client, settings, django_assert_max_num_queries, path
):
    make_run("Hamlet", 6), make_run("Faust", 6)
    settings.SNAPSHOT_SECONDS = 60
    with django_assert_max_num_queries(7):
        first = client.get(path).content
    with django_assert_max_num_queries(0):
        assert client.get(path).content == first


def test_a_description_takes_markdown(ann):
    (show,) = make_run("Hamlet", 1)
    Production.objects.update(
        text="# Cast\n- **Zoë**\n\n[Trailer](https://example.org/a)\nnext line\n\n    indented"
    )
    for page in (ann.open(show), ann.get("/productions/hamlet/")):
        for html in (
            "<h3>Cast</h3>",
            "<strong>Zoë</strong>",
            '<a href="https://example.org/a">Trailer</a><br',
            "<p>indented</p>",
        ):
            assert html in page.html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](JaVa&#x53;cript:alert(1)) <javascript:alert(1)> [c](data:text/html,x)",
        '```"><script>\nx\n```',
    ],
)
def test_a_description_can_run_and_load_nothing(text):
    assert [each for each in ("<script", "<img", "<a ") if each in to_html(text)] == []


def test_a_picture_in_a_description_is_only_a_link():
    assert to_html("![a](www.example.org/a.png)") == '<p><a href="https://www.example.org/a.png">a</a></p>\n'


def test_a_zone_with_only_a_concession_does_not_lower_from(ann, show):
    add_type(show, "Child", 900)
    show.prices.filter(zone__name="Floor", ticket_type__name="Adult").delete()
    assert "€25.00 Adult" in ann.get("/").text
