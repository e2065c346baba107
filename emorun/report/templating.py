"""The Jinja environment of the templates in `templates/`."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def create_environment(*, autoescape: bool) -> Environment:
    return Environment(
        loader=PackageLoader("emorun.report"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
