"""The C++ front end, for CUDA and HIP too."""
