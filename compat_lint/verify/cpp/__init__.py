"""Hold C++ code against the declarations in each release's headers."""
