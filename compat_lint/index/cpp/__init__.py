"""C++ directives, macros and includes."""
