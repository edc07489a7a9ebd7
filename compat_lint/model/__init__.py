"""Judge the facts against the floor: checks, annotations and the prune plan."""
