"""A production's description, from Markdown to HTML in which nothing can run or load."""

from functools import lru_cache

from django.utils.safestring import SafeString, mark_safe


@lru_cache(maxsize=256)
def to_html(text: str) -> SafeString:
    # Imported here, so that a process that draws no description does not carry it.
    from markdown_it import MarkdownIt

    # Indented lines and single line breaks stay as they look in plain text.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable(["code", "image"])
    # There are no pictures but the production's own, so one in the text is a link.
    tokens = parser.parse(text.replace("![", "[").replace("](www.", "](https://www."))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # The page has the two levels above.
            token.tag = "h3"
    return mark_safe(parser.renderer.render(tokens, parser.options, {}))
