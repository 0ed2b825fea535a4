"""The `secgauge` command. Verbs import what they need when they run, to keep start-up short."""

import gc
import logging
import sys
from typing import Any

import click

from secgauge.cli import (
    add,
    calibrate,
    check,
    checkout,
    diff,
    doctor,
    estimate,
    groups,
    history,
    init,
    mine,
    narration,
    pr,
    reference,
    report,
    review,
    run,
    show,
    stage,
    sweep,
)
from secgauge.core.errors import BadInput, Incomplete, SecgaugeError
from secgauge.core.markdown import one_line

_RESUME = "Finished work is kept, and the same command resumes."


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"note: {one_line(record.getMessage())}", err=True)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SecgaugeError as error:
            failure = error
        except KeyboardInterrupt:
            failure = Incomplete("interrupted")
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            failure = BadInput(f"{place}{error.strerror or error}; put that right and run again")
        except Exception as error:
            from secgauge.core.registry import plugin_fault

            if (fault := plugin_fault(error)) is None:
                raise
            failure = fault
        message = one_line(str(failure))
        if isinstance(failure, Incomplete):
            message = f"{message.rstrip('.')}. {_RESUME}"
        click.echo(f"error: {message}", err=True)
        sys.exit(failure.exit_code)


@click.group(
    cls=_Group,
    commands=[
        init.init,
        add.add,
        pr.pr,
        mine.mine,
        review.review,
        run.run,
        sweep.sweep,
        show.show,
        check.check,
        estimate.estimate,
        calibrate.calibrate,
        groups.groups,
        checkout.checkout,
        diff.diff,
        history.history,
        report.report,
        doctor.doctor,
        init.upgrade,
        reference.prompt,
        reference.schema,
        reference.completion,
        stage.stage,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="secgauge")
def main() -> None:
    """Measure security scanners, models and audit agents.

    \b
    secgauge init evals && cd evals
    secgauge add advisory --from advisories.xlsx --system openai:gpt-6.2-sol
    dvc repro

    Exit codes: 0 done; 1 gate failed; 2 bad input or settings; 3 incomplete, and the same
    command resumes it.
    """
    logging.getLogger("secgauge").handlers = [_Notes(logging.WARNING)]
    narration.show_lines("adapter", True)


def console() -> None:
    """The installed command. It spares a short run the search of its imports for garbage."""
    gc.set_threshold(200_000)
    try:
        main()
    finally:
        gc.freeze()
