"""`sync` and `wipe`: a kit in a study."""

from pathlib import Path

import click

from edge_agent.cli.common import echo_json, json_option, out_option, show
from edge_agent.cli.home import device_clock, open_agent, pass_person, suggestion, whom
from edge_agent.cli.output import output
from edge_agent.cli.people import erase
from edge_agent.cli.wording import count
from edge_agent.config.home import PersonFolder
from edge_agent.errors import EdgeAgentError, InputError
from edge_agent.routine.periods import window_name


@click.command()
@click.option("--dry-run", is_flag=True, help="Print each request's body, and send nothing.")
@out_option(help="Write them all to a file instead.")
@click.option("--all", "everything", is_flag=True, help="Send again what was sent before.")
@click.option("--final", is_flag=True, help="Include the window under way, before a wipe.")
@click.option("--same-person", is_flag=True, help="Earlier tokens and ids were this person's too.")
@json_option
@pass_person
def sync(
    person: PersonFolder,
    dry_run: bool,
    out: Path | None,
    everything: bool,
    final: bool,
    same_person: bool,
    as_json: bool,
) -> None:
    """Send the summaries that are waiting. The daemon does so by itself."""
    from edge_agent.sync.upload import Uploader
    from edge_agent.system.http import encode

    if dry_run and (final or same_person):
        raise click.UsageError("--final and --same-person change the log, so have no dry run.")
    with open_agent(person, only_reading=dry_run or bool(out)) as agent:
        if same_person:
            with agent.study() as study:
                study.claim_all()
        uploader, refused = Uploader(agent, device_clock().read(), final=final), dict[int, str]()
        if dry_run:
            uploads = list(uploader.uploads(everything=everything, refused=True))
            lines = (encode(upload).decode() for upload in uploads)
            return echo_json(uploads) if as_json else click.echo("\n".join(lines))
        if out:
            if not (agent.config.in_trial or agent.config.study_start):
                raise InputError(
                    "this log is in no study; say from which day it may be shared, "
                    "with `edge-agent set study_start DATE`"
                )
            with output(out, "file of summaries") as path:
                written = count(uploader.write(path), "window")
            show(as_json, {"file": str(out)}, f"Wrote {written} to {out}{whom(person)}.")
        else:
            uploader.resend(everything=everything)
            stored, refused = uploader.send()
            text = f"Sent {count(stored, 'window')}{whom(person)}."
            show(as_json, {"sent": stored, "refused": refused}, text)
        if held_back := uploader.held_back():
            click.echo(
                f"Kept back {count(held_back, 'window')} from under another token or id. If that "
                f"was the same person, run `{suggestion(person, 'sync --same-person')}`.",
                err=True,
            )
    if refused:
        window, reason = min(refused.items())
        first = f"the first for {window_name(window)} ({reason})"
        raise EdgeAgentError(f"the receiver refused {len(refused)}, {first}")


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@pass_person
def wipe(person: PersonFolder, yes: bool) -> None:
    """Erase a returned kit's participant, but only once the study has all their summaries."""
    from edge_agent.sync.upload import Uploader

    with open_agent(person) as agent:
        unsent = Uploader(agent, device_clock().read(), final=True).unsent()
    if unsent:
        raise InputError(
            f"the study has not had {count(unsent, 'window')} yet; run `edge-agent sync --final`, "
            "with `--out FILE` if that fails, or discard them with `edge-agent erase`"
        )
    click.get_current_context().invoke(erase, yes=yes)
