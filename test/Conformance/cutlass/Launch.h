//===- Launch.h - Hands a CUTLASS kernel's launch to Python -----*- C++ -*-===//
//
// CUTLASS's host code builds a kernel's parameters, tensor maps included. The
// test then launches the kernel's PTX with them through the driver API, so the
// CUDA runtime never looks for a GPU. cutlass_kernels.py mirrors these structs.
//
//===----------------------------------------------------------------------===//

#ifndef TC_TEST_CONFORMANCE_CUTLASS_LAUNCH_H
#define TC_TEST_CONFORMANCE_CUTLASS_LAUNCH_H

#include <cuda.h>
#include <vector_types.h>

#include <cstring>

/// D = alpha * A * B + beta * C on dense operands in device memory.
struct Problem {
  int m, n, k, batch, smCount;
  float alpha, beta;
  void *a, *b, *c, *d;
  decltype(&cuTensorMapEncodeTiled) encodeTiled;
};

/// D = conv(A, B), channels last. The arrays are outermost first, and those of
/// fewer than three spatial dimensions end early.
struct ConvProblem {
  int image[5], filter[5], before[3], after[3], strides[3], dilations[3];
  void *a, *b, *d;
  decltype(&cuTensorMapEncodeTiled) encodeTiled;
  decltype(&cuTensorMapEncodeIm2col) encodeIm2col;
};

struct Launch {
  dim3 grid, block, cluster;
  unsigned sharedBytes;
  unsigned char params[4096];

  template <typename Params>
  void setParams(const Params &value) {
    static_assert(sizeof(value) <= sizeof(params));
    std::memcpy(params, &value, sizeof(value));
  }
};

/// The entry point `name` of a CUTLASS 3 kernel, whose type is `name##Kernel`.
#define ENTRY_POINT(name)                                                      \
  extern "C" __global__ __launch_bounds__(                                     \
      name##Kernel::MaxThreadsPerBlock,                                        \
      1) void name(const __grid_constant__ name##Kernel::Params params) {      \
    extern __shared__ char shared[];                                           \
    name##Kernel()(params, shared);                                            \
  }

#endif // TC_TEST_CONFORMANCE_CUTLASS_LAUNCH_H
