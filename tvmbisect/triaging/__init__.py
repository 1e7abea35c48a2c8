"""The parts of `triage` that read reports and their runs. `workflows.triage` joins them."""
