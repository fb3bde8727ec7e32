"""What people and their trackers call toothbrushing, and the columns in which they say so."""

import re
import unicodedata
from functools import lru_cache

ACTIVITY_TITLES = (
    *("activity", "activityname", "activitytype", "habit", "habitname", "tracker", "trackername"),
    *("task", "taskname", "event", "eventname", "eventtype", "action", "behaviour", "behavior"),
    *("chore", "exercise", "workout", "metric", "measure", "what", "type", "recordtype", "kind"),
)
GROUP_TITLES = ("category", "categories", "project")  # floss, too, may be filed under Teeth
LABEL_TITLES = ("name", "title", "description", "label", "item")  # an activity, or something else

_TEETH = {"teeth", "toothbrush", "toothbrushing", "teethbrushing", "brushteeth", "🪥"}
_BRUSH = {"brush", "brushing", "brushed"}
_CLEAN, _FLOSS = {"clean", "cleaned", "cleaning"}, {"floss", "flossed", "flossing"}
_BRANDS = {"oralb", "sonicare", "oclean"}
_KINDS = {
    *("morning", "evening", "night", "nightly", "bedtime", "afternoon", "noon", "midday"),
    *("am", "pm", "daily", "manual", "electric", "sonic", "guided", "offline", "session"),
    *_BRANDS,
}
_MODES = {
    *("normal", "regular", "standard", "quick", "deep", "clean", "sensitive", "gentle", "intense"),
    *("gum", "care", "white", "whitening", "auto", "automatic", "live", "stored", "imported"),
}
_FILLERS = {
    *("tooth", "my", "your", "the", "before", "after", "bed"),
    *("breakfast", "and", "min", "mins", "minutes", "for", "🦷"),
    *("event", "hk", "category", "type", "identifier"),  # Apple Health's name for it
}
# Words that, in the title of another column, leave its rows looking like brushings.
_DETAILS = {
    *("note", "notes", "comment", "comments", "remark", "remarks", "memo", "description"),
    *("mode", "program", "programme", "coverage", "quadrant", "sector", "toothpaste"),
    *("device", "source", "app", "handle", "serial", "firmware"),
    *("id", "uuid", "index", "row", "no", "unnamed", "session", "extra", "other", "misc"),
    *("weekday", "weekend", "day", "week", "month", "year", "of", "window", "period", "offset"),
    *("user", "site", "arm", "group", "study", "name", "by", "entered"),
    *("mouthwash", "data", "raw", "s", "utc", "text", "info", "column"),
    *_FLOSS,
    *_KINDS,
}
_READINGS = {"pressure", "high", "battery", "location", "room", "score"}
_UPKEEP = {"battery", "charging", "charger", "replaced", "changed", "new", "reminder", "connected"}
_OTHER_MEASURES = {"distance", "km", "miles", "calories", "kcal", "steps", "reps", "kg", "sleep"}


def words(text: str) -> list[str]:
    """In lower case, split at punctuation and capitals, and without numbers."""
    text = unicodedata.normalize("NFKC", text)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", text)
    return re.findall(r"[^\W\d_]+|[🪥🦷]", re.sub(r"oral[\W_]b\b", "oralb", spaced.lower()))


@lru_cache(4096)
def is_toothbrushing(name: str) -> bool:
    """Every word must fit, so "brush hair", "teeth whitening" and "new toothbrush" do not."""
    found = set(words(name))
    if "teeth" in found:
        found -= _CLEAN
    if found & {*_BRUSH, "and"}:
        found -= _FLOSS
    return bool(found & (_TEETH | _BRUSH)) and found <= _TEETH | _BRUSH | _KINDS | _FILLERS


def resembles_toothbrushing(name: str) -> bool:
    return bool(re.search("brush|t(ee|oo)th", name, re.IGNORECASE))


def is_kind_of_brushing(name: str) -> bool:
    """Such as "morning" or "electric", which name no other activity."""
    return bool(found := set(words(name))) and found <= _KINDS | _MODES


def mentions_toothbrush(title: str) -> bool:
    """As "BrushID" and "Sonicare state" do, but "Hair brush" does not."""
    found = set(words(title))
    if found & _UPKEEP:
        return False
    if found & {*_BRANDS, "toothbrush", "toothbrushing"}:
        return True
    return bool(found & _BRUSH) and found <= {*_BRUSH, *_DETAILS, "tooth", "state", "type"}


def is_detail(title: str, is_session: bool) -> bool:
    """Whether a log of brushings could well have this column, as it could a note but no weight.

    A score or a pressure could be anything's, unless the row is a session with a duration or mode.
    """
    return set(words(title)) <= (_DETAILS | _READINGS if is_session else _DETAILS)


def is_other_measure(title: str) -> bool:
    return bool(set(words(title)) & _OTHER_MEASURES)
