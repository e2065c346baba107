"""From a dataset to fold results: plans, pipelines, tuning and permutations."""
