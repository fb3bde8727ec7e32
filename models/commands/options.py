"""The options that the workshop's commands share, and what they turn into."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.common import FILE, json_option, time_options, zone_named
from edge_agent.config import REQUIRED, Config
from edge_agent.config.checks import USUAL_TIMES
from edge_agent.errors import ConfigError, InputError
from edge_agent.files.events import MOST_EVENTS, PARTICIPANT_TITLES, read_cohort, read_unobserved
from edge_agent.files.table import read_table
from edge_agent.recommend.days import MINUTES
from models.common.cohort import Cohort, Stated
from models.common.logged_usual import logs_usual_times, read_logged_usual
from models.when.evaluate import Recipe, scorable
from models.which.fit_settings import FitSettings

if TYPE_CHECKING:
    from models.when.train import Fit

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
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


def shared_options(*options: Decorator) -> Decorator:
    """As one decorator. `--help` lists them in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


_USUAL_COLUMNS = "participant,morning,evening and optionally weekend_morning,weekend_evening"
cohort_options = shared_options(
    time_options,
    click.option("--usual", type=FILE, help=f"Self-reported times. CSV: {_USUAL_COLUMNS}."),
    click.option("--app-opens", type=FILE, help="CSV: participant,timestamp."),
)


_BIN_WIDTHS = [width for width in range(5, 121) if MINUTES % width == 0]
series_options = shared_options(
    click.argument("steps", type=FILE),
    click.option("--brushings", is_flag=True, help="STEPS is a table of brushings instead."),
    click.option(
        "--bin",
        "bin_min",
        type=click.Choice(_BIN_WIDTHS),
        metavar="MINUTES",
        help="Default: 10, or the file's own if wider.",
    ),
    click.option("--fit-power", is_flag=True, help="Fit Box-Cox's power, in place of 0.5."),
    click.option(
        "--updates",
        type=click.IntRange(1, 100_000),
        default=FitSettings.updates,
        show_default=True,
        help="Of the autoencoder.",
    ),
    time_options,
    seed_option,
    json_option,
)


def recipe_options(prior: str) -> Decorator:
    priors = click.Choice(["gee", "evidence"])
    return shared_options(
        click.option("--prior", type=priors, default=prior, show_default=True),
        click.option("--select", type=click.IntRange(1, 50), help="Keep the K best terms."),
        click.option("--grid", "search", is_flag=True, help="Search Table 12 for the network."),
        seed_option,
    )


def load_cohort(events: Path, options: dict[str, Any]) -> Cohort:
    zone = zone_named(options["timezone"])
    times = read_cohort(events, zone, options["date_order"])
    usual: Mapping[str, Stated]
    if options["usual"]:
        usual = read_usual_times(options["usual"], list(times))
    else:
        usual = read_logged_usual(events, options["date_order"])
    opens = options["app_opens"] and read_cohort(
        options["app_opens"], zone, options["date_order"], most_in_a_window=MOST_EVENTS
    )
    if opens and not opens.keys() & times.keys():
        raise InputError(f"{options['app_opens']} names none of the participants in {events}")
    gaps = read_unobserved(events, options["date_order"])
    cohort = scorable(Cohort.recorded(times, usual, opens, gaps))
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

    origin = "self-reported" if options["usual"] or logs_usual_times(events) else "first-week"
    trained_on = f"{cohort.people} people in {events.name}, with their {origin} usual times"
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
    usual: dict[str, Config] = {}
    for line, cells in read_table(path, columns, ["participant", *REQUIRED[1:]], MOST_EVENTS):
        name = cells.pop("participant")
        given: dict[str, Any] = {key: it for key, it in cells.items() if it or key in REQUIRED}
        try:
            config = Config("UTC", **given)
        except ConfigError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        if usual.setdefault(name, config) != config:
            raise InputError(f"{path}, line {line}: {name!r} has other times above; keep one row")
    if missing := [name for name in participants if name not in usual]:
        raise InputError(f"{path} has no row for {missing[0]!r}; every participant needs one")
    return usual
