"""What cross-validation found, as rows and as text. Errors are in each arm's own SDs."""

from collections.abc import Iterator, Mapping
from typing import Any

from edge_agent.recommend.model import CONST
from models.common.tables import table
from models.which.fitting import Evidence
from models.which.validation import person_rmse, rmse, sign_accuracy

_NOT_PERSONAL = "personalising does not beat Const beyond chance, so everyone gets the mean"


def comparison(evidence: Mapping[str, Evidence]) -> Iterator[dict[str, Any]]:
    """The paper's Figure 6."""
    for arm, (cases, predictions, p_value, chosen) in evidence.items():
        sd = cases.improvement.std() or 1
        for predictor, predicted in predictions.items():
            errors = rmse(cases, predicted) / sd
            yield {
                "arm": arm,
                "people": len(cases.improvement),
                "predictor": predictor,
                "rmse": float(errors.mean()),
                "rmse_sd": float(errors.std()),
                "person_rmse": float(person_rmse(cases, predicted).mean() / sd),
                "chosen": predictor == chosen,
                "p_value": p_value,
            }


def sign_curves(evidence: Mapping[str, Evidence]) -> Iterator[dict[str, Any]]:
    for arm, (cases, predictions, *_) in evidence.items():
        for predictor, predicted in predictions.items():
            for point in sign_accuracy(cases, predicted):
                yield {"arm": arm, "predictor": predictor, **point}


def comparison_text(evidence: Mapping[str, Evidence]) -> str:
    cells, verdicts = [], []
    for row in comparison(evidence):
        error, of_person = f"{row['rmse']:.2f} ± {row['rmse_sd']:.2f}", f"{row['person_rmse']:.2f}"
        cells.append([row["arm"], row["predictor"], error, of_person])
    for arm, (cases, _, p_value, chosen) in evidence.items():
        people = f"{len(cases.improvement)} people, mean {cases.improvement.mean():+.3f}"
        verdict = _NOT_PERSONAL if chosen == CONST else f"{chosen} beats Const, and is used"
        verdicts.append(f"- {arm} ({people}): {verdict} (p = {p_value:.3f}).")
    headers = ["Arm", "Predictor", "RMSE, of a day or a week", "RMSE, of a person"]
    note = "Errors are for held-out people, in the arm's SDs; ± is the SD over repeats."
    return "\n".join([table(cells, headers), "", note, "", *verdicts])
