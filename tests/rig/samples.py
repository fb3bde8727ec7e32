"""Made-up files of the kinds that users bring."""

import zipfile
from datetime import datetime, timedelta

import numpy as np

from edge_agent.files.table import write_table

BRUSHING = "HKCategoryTypeIdentifierToothbrushingEvent"
WALK = (
    '<Record type="HKQuantityTypeIdentifierStepCount" value="12" '
    'startDate="2025-06-01 09:00:00 -0400" endDate="2025-06-01 09:01:00 -0400"/>\n'
)
EXPORT = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE HealthData [
<!ELEMENT HealthData (ExportDate,Me,(Record)*)>
<!ATTLIST Record type CDATA #REQUIRED
<!ELEMENT Me EMPTY>
]>
<HealthData locale="en_GB">
 <ExportDate value="2025-07-01 10:00:00 -0400"/>
 {WALK}
 <Record type="{BRUSHING}" sourceName="Zoë's brush" creationDate="2025-06-02 03:00:00 -0400"
  startDate="2025-06-01 17:00:00 -0400" endDate="2025-06-01 17:02:05 -0400">
  <MetadataEntry key="HKWasUserEntered" value="1"/>
 </Record>
 <Record startDate="2025-06-02 02:30:00 -0400" endDate="2025-06-02 02:30:00 -0400"
  type="{BRUSHING}"/>
</HealthData>
"""


def zipped(path, text):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("apple_health_export/export_cda.xml", "<ClinicalDocument/>")
        archive.writestr("apple_health_export/Exportieren.xml", text)
    return path


def history(path, **entities):
    start = datetime(2025, 6, 1, 21)
    rows = [
        f"sensor.{name},{state},{(start + timedelta(seconds=second)).isoformat()}.000Z"
        for name, changes in entities.items()
        for second, state in changes
    ]
    path.write_text("\n".join(["entity_id,state,last_changed", *reversed(rows)]))
    return path


STATE = [
    (-900, "idle"),
    (0, "running"),
    (30, "running"),
    (60, "idle"),
    (80, "running"),
    (140, "idle"),
]


MONDAY = np.datetime64("2025-03-03T00:00")


def walker(peak_h, seed, days=14, vigour=1.0):
    """Half-hourly times and steps, of someone who is most active at about `peak_h`."""
    rng, hours = np.random.default_rng(seed), np.arange(48) / 2
    shape = np.exp(3 * (np.cos((hours - peak_h) * np.pi / 12) - 1))
    steps = rng.poisson(vigour * rng.uniform(400, 700) * shape * rng.gamma(3, 1 / 3, (days, 48)))
    return MONDAY + np.arange(days * 48) * 30, steps.ravel()


def write_steps(path, people):
    rows = [(name, *row) for name, own in people.items() for row in zip(*own, strict=True)]
    write_table(path, ["participant", "timestamp", "steps"], rows)
    return path


PEAKS = {f"p{n:02}": 9 + n / 5 for n in range(36)}
WALKS = {name: walker(peak, seed) for seed, (name, peak) in enumerate(PEAKS.items())}
