"""The `dyneff` command."""

import gc
import io
import sys
from collections.abc import Sequence


def run(arguments: Sequence[str]) -> int:
    from typer.main import get_command

    from dyneff.cli.commands import Session, app
    from dyneff.cli.output import fail
    from dyneff.core.errors import DyneffError, InputError, RunError

    session = Session(as_json="--json" in arguments)
    try:
        stopped = get_command(app).main(list(arguments or ["--help"]), "dyneff", standalone_mode=False, obj=session)
    except DyneffError as error:
        return fail(error, session.as_json)
    except Exception as error:
        if not hasattr(error, "format_message"):
            raise
        return fail(InputError(f"{error.format_message()} See `dyneff --help`."), session.as_json)
    if stopped == 130:  # how typer returns from Ctrl-C
        return fail(RunError("Interrupted. What had finished is kept: run the same command to go on."), session.as_json)
    return session.exit_code


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many objects and no garbage. Collecting among them, then and at exit, is a fifth of a quick command.
    gc.set_threshold(200_000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
