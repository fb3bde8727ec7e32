"""What the receiver accepts. A field that is not listed here is refused, never stored."""

from datetime import date
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AwareDatetime, BaseModel, Field, NaiveDatetime, PlainSerializer, WrapValidator

from edge_agent.agent.summary import MOST_BRUSHINGS, MOST_RETRACTED
from edge_agent.clock.trust import Trust
from edge_agent.routine.brushing import EARLIEST, LATEST, LONGEST_S
from edge_agent.routine.windows import Outcome, Watch, locate
from edge_agent.sync.health import Host, Radio

MOST_SUMMARIES = 200

Word = Annotated[str, Field(pattern=r"^\w[\w ./+-]{0,63}$")]
Hours = Annotated[float, Field(ge=-1e4, le=1e4, description="Since the window began")]
Seconds = Annotated[float, Field(ge=0, le=LONGEST_S)]
Percent = Annotated[int, Field(ge=0, le=100)]
_AS_ISO = PlainSerializer(lambda it: it.isoformat(), str)
Start = Annotated[AwareDatetime, Field(ge=EARLIEST, lt=LATEST), _AS_ISO]
WallClock = Annotated[NaiveDatetime, _AS_ISO]
Moment = Annotated[int, Field(ge=0, lt=int(LATEST.timestamp()), description="Unix seconds")]
Tag = Annotated[str, Field(pattern="^[0-9a-f]{8}$", description="The start of a token's SHA-256")]
Window = Annotated[
    int,
    Field(
        ge=locate(EARLIEST)[0] - 2,
        le=locate(LATEST)[0] + 2,
        description="Half days since 04:00 on 1 January 1970, on the person's wall clock",
    ),
]


class _Closed(BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)


class BrushingSummary(_Closed):
    start: Start
    duration_s: Seconds | None = None
    high_pressure_s: Seconds | None = None
    observed_s: Seconds | None = None
    mode: Word | None = None
    score: Percent | None = None
    cut_short: bool | None = None
    time_uncertain: bool | None = None
    clock_unchecked: bool | None = None
    corrected: bool | None = None
    source: Literal["heard", "stored", "added"] | None = None


class DecisionSummary(_Closed):
    usual_h: Hours
    mean_h: Hours | None = None
    sd_h: Hours | None = None
    candidate_h: Hours
    tolerance_h: Hours
    available: bool
    probability: Annotated[float, Field(ge=0, le=1)]
    treatment: bool
    reason: Word
    result: Word | None = None
    follow_up_h: Hours | None = None
    follow_up_result: Word | None = None
    model: Word
    deliveries: Annotated[dict[Word, Word], Field(max_length=50)] | None = None
    timing: Word | None = None
    bundle: Word | None = None
    sent_at: WallClock | None = None
    silent: bool | None = None
    follow_up_sent_at: WallClock | None = None


class Retracted(_Closed):
    brushings: Annotated[list[Start], Field(max_length=MOST_RETRACTED)] | None = None
    watched: bool | None = None


class Summary(_Closed):
    format: Literal[2] | None = Field(None, description="Left out in format 1")
    window: Window
    revision: int = Field(ge=0, lt=2**53, description="Higher for a later one")
    outcome: Outcome
    watched: Watch
    brushings: Annotated[list[BrushingSummary], Field(max_length=MOST_BRUSHINGS)] | None = None
    app_opened: bool | None = None
    clock_unchecked: bool | None = None
    retracts: Retracted | None = None
    decision: DecisionSummary | None = None

    def text(self) -> str:
        """As it is stored. The same summary gives the same text in every release."""
        return self.model_dump_json(exclude={"revision"}, exclude_none=True)


class Health(_Closed):
    at: Moment
    version: Word
    clock: Trust
    brushes: Percent
    unreachable: Percent
    battery: Percent | None = Field(None, description="The lowest of those read in three days")
    last_battery: Percent | None = None
    last_battery_at: Moment | None = None
    utc_offset_s: Annotated[int, Field(gt=-86400, lt=86400)] | None = None
    host: Host | None = None
    notifier: bool | None = None
    randomising: bool | None = None
    radio: Radio | None = None


class Kit(_Closed):
    token: Tag | None = Field(default=None, description="Read only from a file")
    first_token: Tag | None = Field(default=None, description="Its first for this person")
    since: Window | None = Field(default=None, description="When it was set up for this person")


def _or_why_not(value: Any, check: pydantic.ValidatorFunctionWrapHandler) -> Summary | str:
    """One bad summary must not block the rest."""
    try:
        return check(value)
    except pydantic.ValidationError as error:
        return first_problem(error.errors())


class Upload(_Closed):
    format: Literal[1, 2]
    log: Annotated[str, Field(pattern="^[0-9a-f]{12}$")]
    participant: Annotated[str, Field(max_length=40)] | None = Field(
        None, description="Read only from a file. Over HTTP, the token says who it is"
    )
    kit: Kit = Kit()
    health: Health
    summaries: list[Annotated[Summary, WrapValidator(_or_why_not)]] = Field(
        max_length=MOST_SUMMARIES
    )


class Terms(BaseModel):
    start: date | None = None
    end: date | None = Field(None, description="The last day for this kit")
    withdrawn: date | None = None
    tokens: list[Tag] = Field(description="All that were issued to this participant")


class Reply(BaseModel):
    enrolment: Terms
    answers: list[int | str] = Field(
        description="For each summary, in order: the revision now held, or why it was refused"
    )


def first_problem(errors: Any) -> str:
    """Without the value, which is the sender's."""
    return f"{'.'.join(map(str, errors[0]['loc'])) or 'it'}: {errors[0]['msg']}"[:200]
