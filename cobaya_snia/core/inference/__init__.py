"""The posterior of a run, how it is maximised and sampled, and statistics of its samples."""
