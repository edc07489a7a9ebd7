"""How a long phase tells whoever is waiting how far it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # what is being done, and how many of how many are done
