"""From a system's scores to an answer about one speaker, and the reasons for it."""
