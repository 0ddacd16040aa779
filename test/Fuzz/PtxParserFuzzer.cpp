//===- PtxParserFuzzer.cpp - libFuzzer target for the PTX parser ----------===//
//
// Any text must be refused with an Error, or else decoded into a kernel that is
// safe to execute. So a module that loads is also run, for a bounded number of
// instructions.
//
//===----------------------------------------------------------------------===//

#include "Machine/Launch.h"
#include "Machine/TensorMap.h"

using namespace tc::emulator;

constexpr unsigned bufferBytes = 8192, maxSteps = 4000;

/// Gives each parameter a buffer's address, a tensor map or a size.
static std::vector<uint8_t> makeParameters(const Kernel &kernel,
                                           uint64_t buffer) {
  TensorMap map{.address = buffer,
                .extents = {30, 16},
                .strides = {128},
                .box = {32, 2},
                .steps = {1, 1},
                .rank = 2,
                .elementBytes = 4};
  map.checksum = map.computeChecksum();
  std::vector<uint8_t> storage(size_t(2) * kernel.parameterBytes);
  Bytes bytes{storage.data(), storage.data() + kernel.parameterBytes};
  for (auto [offset, size] : kernel.parameters) {
    uint64_t scalar = size == 8 ? buffer : 16;
    if (size == sizeof(map))
      (bytes + offset).write(&map, size);
    else if (size && size <= sizeof(scalar))
      (bytes + offset).write(&scalar, size);
  }
  return storage;
}

static void run(Kernel &kernel, size_t variableCount, uint64_t seed) {
  Device device = Device::fromEnvironment();
  device.hostThreads = 1;
  device.seed = seed;
  device.exact = seed % 2;
  GlobalMemory memory(bufferBytes);
  uint64_t buffer = memory.allocate(bufferBytes);
  memory.find(buffer, bufferBytes)->at(buffer).fill(0x3c, bufferBytes);
  std::vector<uint64_t> variables(variableCount, buffer);

  unsigned steps = 0;
  bool usesPeers = false, usesWarpgroups = false;
  for (Instruction &inst : kernel.code) {
    usesPeers |= inst.name.starts_with("barrier.cluster");
    usesWarpgroups |= inst.isWgmma || inst.name.starts_with("setmaxnreg");
    inst.action = [&steps, action = std::move(inst.action)](Warp &warp,
                                                            Mask lanes) {
      if (++steps > maxSteps)
        fail(Status::LaunchFailed, "out of steps");
      action(warp, lanes);
    };
  }
  Dim3 cluster(usesPeers ? 2 : 1);
  Launch{.device = &device,
         .memory = &memory,
         .kernel = &kernel,
         .variableAddresses = variables,
         .grid = cluster,
         .block = usesWarpgroups || usesPeers ? 128 : 32,
         .cluster = cluster,
         .dynamicSharedBytes = 4096,
         .registersPerThread = 128,
         .parameters = makeParameters(kernel, buffer)}
      .run();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    Module module = parseModule({reinterpret_cast<const char *>(data), size});
    if (!module.kernels.empty() && module.kernels[0].localBytes <= bufferBytes)
      run(module.kernels[0], module.variables.size(), size);
  } catch (const Error &) {
    // A refusal or a hazard is a proper answer.
    return 0;
  }
  return 0;
}
