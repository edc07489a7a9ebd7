"""Hold a project against the real releases of its subjects."""
