import pytest

from tests.helpers import make_show
from venues.slots import free_slug
from venues.slugs import slug_of


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("Große Straße", "grosse-strasse"),
        ("Łódź, Ærø & Œdipe", "lodz-aero-oedipe"),
        ("Чайка", "chayka"),
        ("A Winter’s Tale™", "a-winters-tale"),
        ("🎭Hamlet🎭2", "hamlet-2"),
        ("🎭", ""),
    ],
)
def test_a_name_keeps_all_its_letters_in_an_address(name, slug):
    assert slug_of(name) == slug


def test_a_shows_address_spells_its_title(db):
    show = make_show(production__title="Große Straße", publish=False)
    assert free_slug(show) == f"grosse-strasse-{show.starts_at.date()}"
