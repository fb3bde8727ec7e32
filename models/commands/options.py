"""The options that the workshop's commands share, and what they turn into."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from edge_agent.cli.common import FILE, date_order_option, timezone_option, zone_named
from edge_agent.config import REQUIRED, Config
from edge_agent.config.checks import USUAL_TIMES
from edge_agent.errors import ConfigError, InputError
from edge_agent.files.events import MOST_EVENTS, PARTICIPANT_TITLES, read_cohort, read_unobserved
from edge_agent.files.table import read_table
from models.common.cohort import Cohort
from models.when.evaluate import Recipe, scorable

if TYPE_CHECKING:
    from models.when.train import Fit

Command = TypeVar("Command", bound=Callable[..., Any])
seed_option = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 64), help="Processes. Default: the cores, up to 4."
)


def some_of(choices: Sequence[Any]) -> Callable[[click.Context, click.Parameter, str], list[Any]]:
    def parse(context: click.Context, parameter: click.Parameter, text: str) -> list[Any]:
        given = {word.strip().lower() for word in text.split(",")}
        if not given <= set(map(str, choices)):
            raise click.BadParameter(f"choose from {','.join(map(str, choices))}.")
        return [choice for choice in choices if str(choice) in given]

    return parse


def cohort_options(command: Command) -> Command:
    usual = "participant,morning,evening and optionally weekend_morning,weekend_evening"
    command = click.option("--app-opens", type=FILE, help="CSV: participant,timestamp.")(command)
    command = click.option("--usual", type=FILE, help=f"Self-reported times. CSV: {usual}.")(
        command
    )
    return timezone_option(date_order_option(command))


def recipe_options(prior: str) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in (
            seed_option,
            click.option("--grid", "search", is_flag=True, help="Search Table 12 for the network."),
            click.option("--select", type=click.IntRange(1, 50), help="Keep the K best terms."),
            click.option(
                "--prior", type=click.Choice(["gee", "evidence"]), default=prior, show_default=True
            ),
        ):
            command = option(command)
        return command

    return add


def load_cohort(events: Path, options: dict[str, Any]) -> Cohort:
    zone = zone_named(options["timezone"])
    times = read_cohort(events, zone, options["date_order"])
    stated = options["usual"] and read_usual_times(options["usual"], list(times))
    opens = options["app_opens"] and read_cohort(
        options["app_opens"], zone, options["date_order"], most_in_a_window=MOST_EVENTS
    )
    if opens and not opens.keys() & times.keys():
        raise InputError(f"{options['app_opens']} names none of the participants in {events}")
    gaps = read_unobserved(events, options["date_order"])
    cohort = scorable(Cohort.recorded(times, stated, opens, gaps))
    if left_out := len(times) - cohort.people:
        click.echo(f"Left out {left_out} of {len(times)} people, with too few brushings.", err=True)
    return cohort


def load_recipe(options: dict[str, Any], forecasters: Sequence[str] = ("blr",)) -> Recipe:
    return Recipe(forecasters, *(options[key] for key in ("prior", "select", "search", "seed")))


def train_from_file(events: Path, options: dict[str, Any]) -> "Fit":
    cohort = load_cohort(events, options)
    from models.when.train import train
    from models.whether.prior import pooled_prior
    from models.whether.trial_export import trial_lessons

    stated = "self-reported" if options["usual"] else "first-week"
    trained_on = f"{cohort.people} people in {events.name}, with their {stated} usual times"
    fit = train(cohort, load_recipe(options), trained_on)
    if lessons := trial_lessons(events, options["date_order"]):
        source = f"the randomised reminders of {len(lessons.sent)} people in {events.name}"
        return fit.with_receptivity(pooled_prior(lessons), source)
    return fit


def read_usual_times(path: Path, participants: list[str]) -> dict[str, Config]:
    columns: dict[str, Sequence[str]] = {"participant": PARTICIPANT_TITLES}
    for name in USUAL_TIMES:
        title = name.replace("_", "")
        columns[name] = (title, f"weekday{title}", f"usual{title}")
    stated: dict[str, Config] = {}
    for line, cells in read_table(path, columns, ["participant", *REQUIRED[1:]], MOST_EVENTS):
        name = cells.pop("participant")
        given: dict[str, Any] = {
            key: text for key, text in cells.items() if text or key in REQUIRED
        }
        try:
            config = Config("UTC", **given)
        except ConfigError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        if stated.setdefault(name, config) != config:
            raise InputError(f"{path}, line {line}: {name!r} has other times above; keep one row")
    if missing := [name for name in participants if name not in stated]:
        raise InputError(f"{path} has no row for {missing[0]!r}; every participant needs one")
    return stated
