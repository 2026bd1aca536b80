from tasks.forms import Changes, Text


class ItemForm(Changes):
    title = Text()
    content = Text()
    expected = Text()


class PasteForm(Changes):
    text = Text()
    note = Text()


class DocsForm(Changes):
    library = Text()
    query = Text()


class PokeForm(Changes):
    login = Text()
    message = Text()
    slack_id = Text()
