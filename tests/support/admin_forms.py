from html.parser import HTMLParser


class ShownForm(HTMLParser):
    """What a browser would send for the admin's change form at `url`, untouched."""

    def __init__(self, client, url):
        super().__init__()
        self.client, self.url, self.values, self._open = client, url, {}, None
        self.feed(client.get(url).text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag in ("select", "textarea"):
            self._open = (tag, name)
        elif tag == "option" and "selected" in attributes:
            self.values.setdefault(self._open[1], []).append(attributes["value"])
        elif tag == "input" and name and kind != "submit" and (kind != "checkbox" or "checked" in attributes):
            self.values.setdefault(name, []).append(
                attributes.get("value", "on" if kind == "checkbox" else "").replace("\n", "\r\n")
            )

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = [text.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None

    def save(self, **changes):
        """None unticks a box."""
        values = {name: value for name, value in (self.values | changes).items() if value is not None}
        return self.client.post(self.url, values, headers={"Referer": f"http://testserver{self.url}"})
