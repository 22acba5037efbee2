"""The static page that is served instead of the app: the password form, or the reason for a refusal."""

import re

from jinja2 import Environment

from ridgeci_app.resources import read_web_asset
from ridgeci_app.widgets import theme


def render_status_page(
    heading: str,
    *,
    error: str = "",
    link_text: str = "",
    link_url: str = "./",
    has_password_form: bool = False,
    dark: bool = False,
) -> str:
    """Return the HTML of a page in the app's colors that loads no other resource.

    Parameters
    ----------
    heading : str
        The page's heading and title. Like all other text, it is escaped.
    error : str, optional
        A message to show as an alert.
    link_text, link_url : str, optional
        The link that ends a page without a form.
    has_password_form : bool, default False
        Whether to show the password form instead of the link.
    dark : bool, default False
        Whether to use the dark theme.

    Returns
    -------
    str
    """
    template = Environment(autoescape=True).from_string(read_web_asset("status-page.html"))
    return template.render(
        heading=heading,
        error=error,
        link_text=link_text,
        link_url=link_url,
        has_password_form=has_password_form,
        dark=dark,
        icon=read_web_asset("icon.svg"),
        color_variables=re.sub(r":host\((\.\w+)\)", r"\1", theme.THEME_STYLESHEET),
    )
