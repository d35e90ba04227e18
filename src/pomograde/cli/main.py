"""The ``pomograde`` command: gathers the commands and turns errors into messages."""

import importlib
import importlib.util
import sys

import typer

from pomograde.core.errors import PomogradeError

app = typer.Typer(
    help="Grade apples from ordinary camera images.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
train = typer.Typer(help="Fit a model on your own fruit.", no_args_is_help=True)
app.add_typer(train, name="train")


def _add(group: typer.Typer, *names: str) -> None:
    for name in names:
        if importlib.util.find_spec(f"pomograde.cli.{name}"):
            group.add_typer(importlib.import_module(f"pomograde.cli.{name}").app)


_add(app, "demo", "grade", "regrade", "evaluate", "mat", "calibrate", "export", "line", "serve")
_add(train, "train_shape", "train_skin")


def main() -> None:
    """Run the command line. A `PomogradeError` ends it with its message and status 2."""
    try:
        app()
    except PomogradeError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
