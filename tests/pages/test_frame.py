"""The header and footer are drawn once, and again for whatever they depend on."""

from tests.visitor import Visitor
from venues.organiser import Organiser, remember


def test_the_frame_follows_the_language_the_organiser_and_the_provider(db, settings):
    def seen(**headers):
        return Visitor(**headers).get("/find/").text

    assert "Sandbox" in seen()
    assert "What’s on" not in seen(HTTP_ACCEPT_LANGUAGE="de")
    remember(Organiser(phone="555 0100"))
    assert "555 0100" in seen()
    settings.PAYMENT_PROVIDER, settings.STRIPE_SECRET_KEY = "stripe", "sk_test_1"
    assert ("Sandbox" in seen(), "Test mode" in seen()) == (False, True)
