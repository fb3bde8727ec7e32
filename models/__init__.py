"""The workshop: cohorts, training, evaluation and simulation. It runs from a checkout."""

import edge_agent  # noqa: F401, as it turns onnxruntime's telemetry off before torch can load it
