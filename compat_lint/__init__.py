"""A linter for the version checks of operator libraries."""

__version__ = "0.1.0"
