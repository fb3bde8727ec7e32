"""What a kit and a receiver must agree on."""

PATH = "/v1/summaries"
NOT_ENROLLED = "it is outside the participant's enrolment"
SOMEBODY_ELSES = "the kit was somebody else's then"
