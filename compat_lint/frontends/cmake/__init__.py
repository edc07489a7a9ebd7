"""The front end for CMake."""
