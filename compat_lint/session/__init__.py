"""Find the files that matter and gather their facts, in parallel and through the cache."""
