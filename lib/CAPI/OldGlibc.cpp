//===- OldGlibc.cpp - What glibc lacks before 2.36 ------------------------===//
//
// LLVM's archives call arc4random, to name temporary files. That one symbol
// would keep a release from loading on Ubuntu 22.04, where many GPUs are.
//
//===----------------------------------------------------------------------===//

#include <cstdint>
#include <cstdlib>
#include <sys/random.h>

extern "C" uint32_t arc4random() noexcept {
  uint32_t value = 0;
  if (getentropy(&value, sizeof(value)) != 0)
    std::abort();
  return value;
}
