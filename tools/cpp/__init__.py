"""Read the C++ headers of real releases with a real preprocessor and compiler."""
