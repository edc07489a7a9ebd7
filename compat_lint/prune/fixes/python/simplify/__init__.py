"""The simplifier: rules for the scopes that a prune has changed, run until none applies."""
