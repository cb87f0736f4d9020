"""The parts of `pipeline.offline`: looking files over, cutting them into tasks, and resuming."""
