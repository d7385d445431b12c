"""Running the sampler in front of a user."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import xarray as xr
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ppl_lang.analysis.convergence import MIN_ESS, interim_verdict
from ppl_lang.inference.sampler import Ending, Judgement, Sampler
from ppl_lang.runs import progress as stored

# An R-hat of the log-likelihood above this suggests that a chain was still climbing.
UNSETTLED = 1.05


@contextmanager
def _ctrl_c(pressed: threading.Event) -> Iterator[None]:
    """The first Ctrl-C only sets the event, so that the run can end in good order."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


@contextmanager
def progress_bar(console: Console) -> Iterator[Callable[[str, float | None], None]]:
    """Gives the function that moves it. It is gone afterwards."""
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=console, transient=True, refresh_per_second=2)
    task = bar.add_task("compiling", total=None)

    def show(status: str, progress: float | None) -> None:
        total = None if progress is None else 1
        bar.update(task, description=status, total=total, completed=progress)
        if console.is_jupyter:
            output.update(bar)

    with ExitStack() as stack:
        if console.is_jupyter:
            # Rich's own live display would need ipywidgets, in the kernel and in the browser.
            from IPython.display import DisplayHandle

            output = DisplayHandle()
            output.display(bar)
            stack.callback(output.update, {"text/plain": ""}, raw=True)
        else:
            stack.enter_context(bar)
        yield show


def run_with_progress(
    compile_sampler: Callable[[], Sampler],
    labelled: Callable[[stored.Draws], xr.DataTree],
    draws: int | None,
    deadline: float,
    warnings: list[str],
    stack: ExitStack,
) -> tuple[stored.Progress, Ending]:
    """A terminal or a notebook gets a bar, and a log file gets one line for each round.

    From the end of compilation until `stack` closes, Ctrl-C asks the chains to stop.
    """
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    for warning in warnings:
        console.print(warning)
    with progress_bar(console) as show:

        def judge(draws: stored.Draws) -> Judgement:
            verdict = interim_verdict(labelled(draws)["posterior"].to_dataset())
            status = f"least ESS {verdict.ess:.0f} of {MIN_ESS}, greatest R-hat {verdict.r_hat:.3f}"
            status += ", trees not yet agreed" * verdict.trees_differ
            progress = 1.0 if verdict.passed else min(verdict.ess / MIN_ESS, 0.95)
            if not (console.is_terminal or console.is_jupyter):
                console.print(f"{progress:4.0%} {status}")
            return Judgement(verdict.passed, verdict.likelihood_r_hat > UNSETTLED, progress, status)

        sampler = compile_sampler()
        stack.enter_context(_ctrl_c(sampler.interrupted))
        ending = sampler.run(judge, draws, deadline, show)
    return sampler.progress, ending
