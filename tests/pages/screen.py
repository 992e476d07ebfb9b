"""A browser without JavaScript that presses buttons: it sends all the fields that belong to their form."""

from html.parser import HTMLParser

from tests.visitor import Page, Visitor


class Controls(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms, self.fields, self.buttons = {}, {}, []
        self._form = self._select = self._button = None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        owner = attrs.get("form", self._form)
        if tag == "form":
            self._form, self.forms[attrs["id"]] = attrs["id"], attrs
        elif tag == "button":
            self.buttons.append(button := attrs | {"form": owner, "text": ""})
            self._button = button
        elif tag == "select":
            self._select = (self.fields.setdefault(owner, {}), attrs["name"])
        elif tag == "option" and ("selected" in attrs or self._select[1] not in self._select[0]):
            self._select[0][self._select[1]] = [attrs["value"]]
        elif tag == "input" and (attrs.get("type") != "checkbox" or "checked" in attrs):
            self.fields.setdefault(owner, {}).setdefault(attrs["name"], []).append(attrs.get("value", ""))

    def handle_endtag(self, tag):
        if tag == "button":
            self._button = None

    def handle_data(self, data):
        if self._button:
            self._button["text"] += data


def on_screen(page, form_id="pay"):
    return {name: values[0] for name, values in Controls(page.html).fields[form_id].items()}


class Buyer(Visitor):
    def __init__(self):
        super().__init__(headers={"Accept": "text/html"})

    def press(self, page, text, **typed):
        """With no text, the Enter key."""
        controls = Controls(page.html)
        button = next(each for each in controls.buttons if each["text"].startswith(text))
        form = controls.forms[button["form"]]
        sent = controls.fields[button["form"]] | typed
        if "name" in button:
            sent[button["name"]] = button["value"]
        send = self.client.get if form["method"] == "get" else self.client.post
        return Page(send(button.get("formaction", form["action"]), sent, follow=True))
