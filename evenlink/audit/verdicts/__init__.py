"""Judge the measures against their limits, for audits, gates and each model's own check."""
