from django.utils.translation import gettext_lazy as _

from tasks.lib.options import Option

# The default theme's colours are those of tokens.css.
DEFAULT = "indigo"
THEME = Option("theme", str, DEFAULT, _("Theme"), _("A theme’s file name, without its ending."), page="")
