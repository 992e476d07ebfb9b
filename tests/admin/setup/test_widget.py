import pytest
from django.core.exceptions import ValidationError

from tests.admin.forms import submit, text
from tests.helpers import make_show
from tests.seasons.steps import make_series
from venues.models import OrganiserSettings
from venues.organiser import reload_organiser
from venues.websites import read_websites

pytestmark = pytest.mark.django_db

PAGE = "/admin/widget/"


def test_the_snippet_is_a_link_and_one_script(admin_client):
    production = make_show(production__title="Q&A <live>").production
    path = production.get_absolute_url()
    assert admin_client.get(PAGE, {"page": path, "language": "de", "limit": 3}).context["snippet"] == (
        f'<tickets-widget lang="de" limit="3"><a href="http://testserver{path}">'
        "Karten: Q&amp;A &lt;live&gt;</a></tickets-widget>\n"
        '<script async src="http://testserver/widget.js"></script>'
    )
    assert "<tickets-widget><a href=" in admin_client.get(PAGE).context["snippet"]


def test_only_what_is_published_can_be_chosen(admin_client):
    series, draft = make_series(2), make_show(publish=False)
    assert "Tickets: Fridays" in text(admin_client.get(PAGE, {"page": series.get_absolute_url()}))
    for wrong in ({"page": draft.get_absolute_url()}, {"limit": 0}, {"language": "it"}):
        assert "snippet" not in admin_client.get(PAGE, wrong).context


def test_staff_are_told_until_they_list_a_website(admin_client):
    assert "no link back" in text(admin_client.get(PAGE))
    assert "is not a website" in text(submit(admin_client, OrganiserSettings(), websites="example.org/on"))
    submit(admin_client, OrganiserSettings(), websites="WWW.Example.org:443/\r\nhttp://straße.example:81")
    assert OrganiserSettings.objects.get().websites == "https://www.example.org\nhttp://straße.example:81"
    reload_organiser()
    page = admin_client.get(PAGE)
    assert "no link back" not in text(page)
    assert page.context["organiser"].websites[1].roots[0] == "http://xn--strae-oqa.example:81/"


def test_what_is_not_a_list_of_websites_is_refused():
    many = " ".join(f"{number}.example" for number in range(11))
    for typed in ("ftp://example.org", "a@example.org", "*.example.org", "https://", '"example.org', many):
        with pytest.raises(ValidationError):
            read_websites(typed)
