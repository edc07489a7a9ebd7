"""The commands of CMake files, and which of them run before which."""
