"""The page that gives staff the widget's snippet, with a preview."""

from typing import Any

from django import forms
from django.conf import settings
from django.forms.utils import flatatt
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, reverse
from django.utils import translation
from django.utils.html import format_html
from django.utils.safestring import SafeString

from bookings.admin.pages import page, staff_path, url_of
from bookings.inventory.brochure import get_brochure
from bookings.inventory.listings import announced_series
from bookings.templatetags.shop import offered_languages
from bookings.views.widget_rows import MAX_ROWS, link_words
from venues.models import OrganiserSettings, Production, Show

TITLE = "Widget"
# As in the script.
USUAL_LIMIT = 6


class WidgetForm(forms.Form):
    page = forms.ChoiceField(label="What it shows", required=False)
    language = forms.ChoiceField(required=False)
    limit = forms.IntegerField(
        label="Rows at most",
        min_value=1,
        max_value=MAX_ROWS,
        required=False,
        help_text="A longer list ends with a link to the rest.",
        widget=forms.NumberInput({"placeholder": USUAL_LIMIT}),
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        season = get_brochure()
        groups: dict[str, list[Production | Show]] = {
            "A production’s dates": sorted(season.runs, key=str),
            "A button for a series": list(announced_series().select_related("production")),
            "A button for a show": [each.show for each in season.dates],
        }
        self.subjects = {each.get_absolute_url(): each for group in groups.values() for each in group}
        fields: dict[str, Any] = self.fields
        fields["page"].choices = [("", "The programme")] + [
            (heading, [(each.get_absolute_url(), str(each)) for each in group])
            for heading, group in groups.items()
            if group
        ]
        fields["language"].choices = [("", "That of your page"), *offered_languages()]

    def element(self, site_url: str) -> SafeString:
        language, limit = self.cleaned_data["language"], self.cleaned_data["limit"]
        path = self.cleaned_data["page"] or reverse("programme")
        about = self.subjects.get(path)
        attributes = {"lang": language or None, "limit": None if isinstance(about, Show) else limit}
        with translation.override(language or settings.SITE_LANGUAGES[0]):
            return format_html(
                '<tickets-widget{}><a href="{}">{}</a></tickets-widget>',
                flatatt(attributes),
                site_url + path,
                link_words(about),
            )


def urls() -> list[URLPattern]:
    return [staff_path("widget/", widget, name="widget", needs=[], sees=OrganiserSettings)]


def widget(request: HttpRequest) -> HttpResponse:
    form = WidgetForm(request.GET)
    context: dict[str, Any] = {"form": form, "settings_url": url_of(OrganiserSettings())}
    if form.is_valid():
        script = f'<script async src="{settings.SITE_URL}{reverse("widget-script")}"></script>'
        # The admin may be open under another host name, and its policy lets it ask only that one.
        context |= {"snippet": f"{form.element(settings.SITE_URL)}\n{script}", "preview": form.element("")}
    return page(request, "widget.html", TITLE, None, **context)
