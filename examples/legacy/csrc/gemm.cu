#include <cuda.h>

#if CUDA_VERSION >= 11080
#include <cuda_fp8.h>
#endif
