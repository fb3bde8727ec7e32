"""`bundle` and `recommend`: putting a trained bundle to use."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_agent.cli.changes import describe_changes
from edge_agent.cli.common import FILE, FOLDER, json_option, show, time_options, zone_named
from edge_agent.cli.home import chosen_person, device_clock, open_agent, pass_person, person_option
from edge_agent.config.home import PersonFolder
from edge_agent.errors import InputError

if TYPE_CHECKING:
    from edge_agent.recommend.recommender import Recommendation, Recommender


@click.command()
@click.argument("folder", required=False, type=FOLDER)
@click.option("--default", is_flag=True, help="Go back to the bundle that ships with the agent.")
@json_option
@pass_person
def bundle(person: PersonFolder, folder: Path | None, default: bool, as_json: bool) -> None:
    """Install the model bundle in FOLDER, or show the one in use."""
    from edge_agent.forecast.bundle import DEFAULT_FOLDER, load_bundle
    from edge_agent.service.install_bundle import install_bundle

    if folder and default:
        raise click.UsageError("Give a folder or --default, not both.")
    said = ""
    if folder or default:
        person.check_set_up()
        changes = install_bundle(person, folder) if folder else person.configure({"bundle": None})
        said = f"{describe_changes(person, changes)}\n"
    place = Path(person.config().bundle or DEFAULT_FOLDER)
    in_use = load_bundle(place)
    record = {"version": in_use.version, "trained_on": in_use.trained_on, "folder": str(place)}
    text = f"Using bundle {in_use.version}, trained on {in_use.trained_on}.\nIt is in {place}."
    show(as_json, record, said + text)


@click.command()
@click.argument("steps", type=FILE, required=False)
@click.option("--bundle", type=FOLDER, required=True, help="From `python -m models recommender`.")
@click.option("--participant", help="Only this one of the file's people.")
@click.option("--threshold", type=float, help="The least improvement. Default: the bundle's.")
@click.option("--accept", is_flag=True, help="Take on the arm's messages and delivery policy.")
@time_options
@json_option
@person_option
def recommend(
    steps: Path | None, bundle: Path, accept: bool, as_json: bool, **options: Any
) -> None:
    """Say which arm of a trial is likely to help, from STEPS or else from the brushing log."""
    from edge_agent.files.series import read_series
    from edge_agent.recommend.recommender import Recommender

    recommender = Recommender.load(bundle)
    measure, trained_on = recommender.model.day_format.measure, recommender.model.trained_on
    if steps:
        people = read_series(steps, measure, zone_named(options["timezone"]), options["date_order"])
    elif measure == "steps":
        raise InputError("this bundle was trained on steps; give a file of them")
    else:
        with open_agent(person := chosen_person(), only_reading=True) as agent:
            people = {person.name or "you": agent.day_series(device_clock().read().now)}
    if wanted := options["participant"]:
        if wanted not in people:
            raise InputError(f"there is no participant {wanted!r}")
        people = {wanted: people[wanted]}
    if accept and len(people) > 1:
        raise InputError(f"{steps} holds {len(people)} people; pick one with --participant")
    advice = {name: recommender.recommend(it, options["threshold"]) for name, it in people.items()}
    accepted = accept and _accept(chosen_person(), recommender, *advice.values())
    rows = [{"participant": k, **asdict(it), "trained_on": trained_on} for k, it in advice.items()]
    paragraphs = [_describe(name, recommendation) for name, recommendation in advice.items()]
    show(as_json, rows, "\n\n".join([f"Trained on {trained_on}.", *paragraphs]))
    if accepted:
        click.echo(accepted, err=as_json)


def _accept(person: PersonFolder, recommender: "Recommender", advice: "Recommendation") -> str:
    person.config()
    if advice.arm is None:
        return "Nothing was changed."
    if not (changes := recommender.settings_for(advice.arm)):
        raise InputError("this bundle's arms name no settings; train it with --arms")
    return f"Accepted {advice.arm}.\n{describe_changes(person, person.configure(changes))}"


def _describe(name: str, advice: "Recommendation") -> str:
    arms = (
        f"  {arm}: {it.improvement:+.3f} (90%: {it.low:+.3f} to {it.high:+.3f}). "
        f"The {it.similar_people} most alike averaged {it.similar_improvement:+.3f}, "
        f"and {it.similar_improved_share:.0%} of them improved."
        for arm, it in advice.predictions.items()
    )
    return "\n".join([f"{name}: {advice.arm or 'no recommendation'}. {advice.why}", *arms])
