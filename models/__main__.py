"""`python -m models`."""

import click

from edge_agent.cli.common import OneLineGroup
from models.commands.lives import lives
from models.commands.speed import benchmark, fleet
from models.commands.when import density, evaluate, obedience, simulate, train
from models.commands.whether import backoff, heartsteps, receptivity
from models.commands.which import planted, recommender, reconstruction


@click.group(
    cls=OneLineGroup,
    commands=[
        *(evaluate, simulate, train, obedience, density, lives),
        *(receptivity, backoff, heartsteps),
        *(recommender, reconstruction, planted),
        *(benchmark, fleet),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
def main() -> None:
    """The researcher's workshop. EVENTS is a CSV of participant,timestamp rows."""


if __name__ == "__main__":
    main(prog_name="python -m models")
