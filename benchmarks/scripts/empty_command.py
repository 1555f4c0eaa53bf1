"""The least that any command built on our libraries could take."""

import numpy  # noqa: F401
import rich.console
import rich.table  # noqa: F401
import typer
import yaml  # noqa: F401

typer.run(lambda: None)
