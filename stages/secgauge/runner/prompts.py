"""Prompts as editable Jinja templates. A case's text is a value in them, never a template."""

from collections.abc import Collection
from pathlib import Path

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import read_text


class Prompt:
    def __init__(self, path: Path, needs: Collection[str], offers: Collection[str] = ()) -> None:
        """`needs` are the variables that a template must use, and `offers` those that it may."""
        from jinja2 import StrictUndefined, TemplateSyntaxError, meta
        from jinja2.sandbox import SandboxedEnvironment

        self._path = path
        source = read_text(path).rstrip()
        self.digest = short(digest(source))
        environment = SandboxedEnvironment(
            undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        try:
            self._template = environment.from_string(source)
            used = meta.find_undeclared_variables(environment.parse(source))
        except TemplateSyntaxError as error:
            raise BadInput(f"{path}, line {error.lineno}: {error.message}; correct it") from None
        known = {*needs, *offers}
        for name in sorted(used - known):
            raise BadInput(f"{path}: unknown variable {name!r}; {suggest(name, known)}")
        for name in sorted(set(needs) - used):
            raise BadInput(f"{path}: the model would not see the case; add {{{{ {name} }}}}")

    def render(self, **values: object) -> str:
        try:
            return self._template.render(values)
        except Exception as error:  # A template is a program, and can raise anything.
            raise BadInput(f"{self._path}: {error}; correct the template") from None
