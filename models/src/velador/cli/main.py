"""The `velador` group. The node's and the host's commands join it through entry points."""

import os
import pkgutil
from importlib.metadata import entry_points

import click

from velador.cli import commands
from velador.cli.output import BAD_INPUT, SAW_BAD_INPUT, complain
from velador.errors import InputError


def command_targets() -> dict[str, str]:
    own = {m.name: f"{commands.__name__}.{m.name}:{m.name}" for m in pkgutil.iter_modules(commands.__path__)}
    return own | {point.name: point.value for point in entry_points(group="velador.commands")}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(command_targets())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = command_targets().get(cmd_name)
        return pkgutil.resolve_name(target) if target else None

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when `head` closes the pipe
        except (InputError, OSError) as error:
            complain(error)
            ctx.exit(BAD_INPUT)
        if ctx.meta.get(SAW_BAD_INPUT):
            ctx.exit(BAD_INPUT)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="velador")
def main() -> None:
    """Monitor pulse, face, EEG and eye movements at a bedside, or analyse recordings of them."""
    # Our matrices are small: more BLAS threads only spin, on cores that a Pi does not have to spare.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
