"""`{% alike a b %}…{% endalike %}` draws its content once for each language and each set of those values."""

from django import template
from django.template.base import FilterExpression, NodeList, Parser, Token
from django.utils.translation import get_language

from bookings.inventory.cache import Recent

register = template.Library()

_drawn: Recent[str] = Recent(size=256, versioned=True)


class Alike(template.Node):
    # It can have no block in it, so extending a template need not search it.
    child_nodelists = ()

    def __init__(self, content: NodeList, values: list[FilterExpression]) -> None:
        self.content, self.values = content, values

    def render(self, context: template.Context) -> str:
        key = (self, get_language(), *(each.resolve(context) for each in self.values))
        return _drawn.get(key, lambda: self.content.render(context))


@register.tag
def alike(parser: Parser, token: Token) -> Alike:
    """Name all that the content depends on. Whatever is left out would be shown to the next visitor."""
    content = parser.parse(("endalike",))
    parser.delete_first_token()
    return Alike(content, [parser.compile_filter(each) for each in token.split_contents()[1:]])
