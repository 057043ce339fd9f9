"""Phone recognizers: CTC checkpoints, their CPU and GPU paths, and the resumable corpus run."""
