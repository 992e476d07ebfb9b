"""After a change to what buyers read: `make messages`, translate what it counts, and run it again."""

import re
from html.parser import HTMLParser

import pytest
from django.conf import settings
from django.template.base import Lexer, TokenType

from scripts import messages

LANGUAGES = sorted(path.name for path in messages.LOCALE.iterdir())
# Python's and the scripts' placeholders, and tags. A straight quote would end an attribute.
MARKS = re.compile(r'%(?:\(\w+\))?.?|\{\w*\}?|<[^>]*>?|["&]')
# Translated blocks, the blocks that fill attributes of <main>, and addresses in plain mail.
NOT_BARE = re.compile(
    r"{% blocktranslate.*?{% endblocktranslate %}"
    r"|{% comment %}.*?{% endcomment %}"
    r"|{% block (kind|state) %}.*?{% endblock %}"
    r"|{{ site_url }}/\w+/",
    re.DOTALL,
)


@pytest.fixture(scope="module")
def source():
    return {(message.context, message.id) for message in messages.extract_messages() if message.id}


def test_text_is_found_in_code_and_in_templates(source):
    assert {
        (None, "Row %s"),
        (None, "Give a name."),
        (None, "Keep this mail to yourself: its links open your tickets."),
        (None, "How many"),
        (None, ("Take this seat", "Take these seats")),
        ("seat", "Free"),
    } <= source


@pytest.mark.parametrize("language", LANGUAGES)
def test_all_that_buyers_read_is_translated(source, language):
    catalogue = messages.read_catalogue(language)
    assert {(message.context, message.id) for message in catalogue if message.id} ^ source == set()
    assert messages.lacking(catalogue) == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_translation_has_the_placeholders_and_tags_of_its_source(language):
    for message in messages.read_catalogue(language):
        if message.id:
            original = message.id[-1] if message.pluralizable else message.id
            for text in message.string if message.pluralizable else [message.string]:
                assert sorted(MARKS.findall(text)) == sorted(MARKS.findall(original)), text


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_compiled_catalogue_is_current(language):
    stored = messages.catalogue_path(language).with_suffix(".mo").read_bytes()
    assert stored == messages.compiled(messages.read_catalogue(language)), "Run make messages."


class BareWords(HTMLParser):
    """The words that a template shows without translating them."""

    def __init__(self, template):
        super().__init__()
        self.found = []
        outside = NOT_BARE.sub("", template)
        self.feed("".join(t.contents for t in Lexer(outside).tokenize() if t.token_type == TokenType.TEXT))
        self.close()

    def handle_data(self, data):
        self.found += re.findall(r"[^\W\d_]{2,}", data)

    def handle_starttag(self, tag, attrs):
        for name, value in attrs:
            if name in ("alt", "title", "placeholder", "aria-label") or name.startswith("data-say"):
                self.handle_data(value or "")


def test_no_page_or_letter_has_bare_words():
    assert BareWords('<p title="Shown">{% translate "Not this" %} {{ nor }} too').found == ["Shown", "too"]
    (folder,) = settings.TEMPLATES[0]["DIRS"]
    templates = [path for path in messages.source_files() if folder in path.parents]
    assert len(templates) > 20
    assert {path.name: words for path in templates if (words := BareWords(path.read_text()).found)} == {}
