"""The edits to C++ and CUDA."""
