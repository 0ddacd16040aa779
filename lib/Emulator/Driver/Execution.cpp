//===- Execution.cpp - Function attributes, occupancy and launches --------===//

#include "Driver/Driver.h"
#include "Profile/Profile.h"

#include <algorithm>

namespace tc::emulator {
namespace {

/// CUlaunchAttribute.
struct LaunchAttribute {
  enum Id : int {
    Ignore = 0,
    Cooperative = 2,
    ClusterDimension = 4,
    ProgrammaticStreamSerialization = 6,
    Last = 17
  };
  Id id;
  alignas(8) uint32_t value[16];
};

/// CUlaunchConfig.
struct LaunchConfig {
  Dim3 grid, block;
  unsigned sharedBytes;
  void *stream;
  const LaunchAttribute *attributes = nullptr;
  unsigned attributeCount = 0;
};

static_assert(sizeof(LaunchAttribute) == 72 && sizeof(LaunchConfig) == 56);

/// CUfunction_attribute.
enum FunctionAttribute : int {
  MaxThreadsPerBlock = 0,
  SharedBytes = 1,
  LocalBytes = 3,
  RegisterCount = 4,
  PtxVersion = 5,
  BinaryVersion = 6,
  MaxDynamicSharedBytes = 8,
  SharedCarveout = 9,
  ClusterSizeMustBeSet = 10,
  ClusterWidth = 11,
  ClusterHeight = 12,
  ClusterDepth = 13,
  NonPortableClusterSize = 14,
};

} // namespace

static unsigned threadLimit(const Kernel &kernel) {
  std::optional<Dim3> bound =
      kernel.maxThreads ? kernel.maxThreads : kernel.requiredThreads;
  return bound ? bound->volume() : maxThreadsPerBlock;
}

/// The most registers that ptxas may give a thread. A kernel with setmaxnreg
/// gets exactly so many.
static unsigned registerLimit(const Kernel &kernel, unsigned threads) {
  if (kernel.maxRegisters)
    return alignUp(std::min(kernel.maxRegisters, 256u), 8);
  if (kernel.maxThreads || kernel.requiredThreads)
    threads = threadLimit(kernel);
  unsigned resident =
      alignUp(threads, warpSize) * std::max(kernel.minBlocksPerSm, 1u);
  return std::clamp(registersPerSm / resident / 8 * 8, 24u, 256u);
}

/// The blocks that fit a multiprocessor, if they take no registers.
static unsigned mostBlocksPerSm(const Chip &chip, uint64_t threads,
                                uint64_t sharedBytes) {
  unsigned padded = alignUp(threads, warpSize);
  unsigned shared = alignUp(sharedBytes + chip.reservedSharedBytes(), 128);
  return std::min({chip.blocksPerSm, chip.threadsPerSm / padded,
                   (chip.sharedKibPerSm << 10) / std::max(shared, 1u)});
}

/// Only ptxas knows how many registers a kernel takes, so this assumes its
/// limit.
static unsigned blocksPerSm(const Chip &chip, const Function &function,
                            uint64_t threads, uint64_t dynamicSharedBytes) {
  const Kernel &kernel = *function.kernel;
  if (threads == 0)
    fail(Status::InvalidValue, "a block must have threads");
  if (threads > threadLimit(kernel) ||
      dynamicSharedBytes > function.maxDynamicSharedBytes)
    return 0;
  unsigned padded = alignUp(threads, warpSize);
  return std::min(
      mostBlocksPerSm(chip, threads,
                      kernel.staticSharedBytes + dynamicSharedBytes),
      registersPerSm / (padded * registerLimit(kernel, threads)));
}

TC_EXPORT Status cuFuncGetAttribute(int *value, int attribute, void *handle) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    const Function &function = driver.functions[handle];
    const Kernel &kernel = *function.kernel;
    Dim3 cluster = kernel.requiredCluster.value_or(Dim3(0, 0, 0));
    const std::map<int, int> values = {
        {MaxThreadsPerBlock, threadLimit(kernel)},
        {SharedBytes, kernel.staticSharedBytes},
        {LocalBytes, kernel.localBytes},
        {RegisterCount,
         std::min(registerLimit(kernel, threadLimit(kernel)), 255u)},
        {PtxVersion, function.owner->module.target},
        {BinaryVersion, driver.device.chip.capability},
        {MaxDynamicSharedBytes, function.maxDynamicSharedBytes},
        {SharedCarveout, function.sharedCarveout},
        {ClusterSizeMustBeSet, kernel.explicitCluster},
        {ClusterWidth, cluster[0]},
        {ClusterHeight, cluster[1]},
        {ClusterDepth, cluster[2]},
        {NonPortableClusterSize, function.allowsLargeClusters}};
    auto found = values.find(attribute);
    if (found == values.end())
      fail(Status::InvalidValue, "the emulator has no function attribute ",
           attribute);
    deref(value) = found->second;
  });
}

TC_EXPORT Status cuFuncSetAttribute(void *handle, int attribute, int value) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    Function &function = driver.functions[handle];
    const Chip &chip = driver.device.chip;
    int fixed = function.kernel->staticSharedBytes,
        limit = chip.sharedKibPerBlock << 10;
    if (attribute == MaxDynamicSharedBytes) {
      if (value < 0 || value > limit - fixed)
        fail(Status::InvalidValue, value, " bytes of dynamic and ", fixed,
             " of static shared memory do not fit the ", limit, " that ",
             chip.name, " allows a block");
      function.maxDynamicSharedBytes = value;
    } else if (attribute == SharedCarveout && value >= -1 && value <= 100) {
      function.sharedCarveout = value;
    } else if (attribute == NonPortableClusterSize) {
      function.allowsLargeClusters = value;
    } else {
      fail(Status::InvalidValue, "cannot set function attribute ", attribute,
           " to ", value);
    }
  });
}

static void checkExtent(const char *what, Dim3 extent, Dim3 limit) {
  for (unsigned axis = 0; axis < 3; ++axis)
    if (extent[axis] == 0 || extent[axis] > limit[axis])
      fail(Status::InvalidValue, "the ", what, " is ", extent.str(),
           ", but must be from (1,1,1) to ", limit.str());
}

static std::optional<Dim3> clusterOf(const Driver &driver,
                                     const Function &function,
                                     const LaunchConfig &config) {
  const Kernel &kernel = *function.kernel;
  std::optional<Dim3> cluster = kernel.requiredCluster;
  for (unsigned i = 0; i < config.attributeCount; ++i) {
    const LaunchAttribute &attribute = (&deref(config.attributes))[i];
    if (attribute.id < 0 || attribute.id > LaunchAttribute::Last)
      fail(Status::InvalidValue, "unknown launch attribute ",
           int(attribute.id));
    if (attribute.id == LaunchAttribute::Cooperative && attribute.value[0])
      fail(Status::NotSupported, "the emulator has no cooperative launches");
    if (attribute.id == LaunchAttribute::ClusterDimension)
      cluster =
          Dim3(attribute.value[0], attribute.value[1], attribute.value[2]);
  }
  if (!cluster) {
    if (kernel.explicitCluster)
      fail(Status::InvalidClusterSize, "kernel '", kernel.name,
           "' is .explicitcluster, but the launch gives no cluster size");
    return std::nullopt;
  }

  unsigned limit = driver.device.chip.capability < 90 ? 1
                   : function.allowsLargeClusters     ? 16
                                                      : 8;
  if (kernel.maxClusterRank)
    limit = std::min(limit, kernel.maxClusterRank);
  if (std::ranges::max(*cluster) > limit || cluster->volume() == 0 ||
      cluster->volume() > limit)
    fail(Status::InvalidClusterSize, "the cluster is ", cluster->str(),
         ", but must have from 1 to ", limit, " blocks");
  if (kernel.requiredCluster && cluster != kernel.requiredCluster)
    fail(Status::InvalidClusterSize, "the cluster is ", cluster->str(),
         ", but kernel '", kernel.name, "' requires ",
         kernel.requiredCluster->str());
  for (unsigned axis = 0; axis < 3; ++axis)
    if (config.grid[axis] % (*cluster)[axis])
      fail(Status::InvalidClusterSize, "the grid ", config.grid.str(),
           " is not a multiple of the cluster ", cluster->str());
  return cluster;
}

static bool requestsPdl(const Chip &chip, const LaunchConfig &config) {
  bool usesPdl = false;
  for (const LaunchAttribute &attribute :
       std::span(config.attributes, config.attributeCount))
    if (attribute.id == LaunchAttribute::ProgrammaticStreamSerialization)
      usesPdl = attribute.value[0];
  if (usesPdl && chip.capability < 90)
    fail(Status::NotSupported, chip.name,
         " has no programmatic dependent launch");
  return usesPdl;
}

static void checkBlock(const Function &function, const LaunchConfig &config) {
  const Kernel &kernel = *function.kernel;
  checkExtent("block", config.block, maxBlock);
  uint64_t threads = config.block.volume();
  if (threads > threadLimit(kernel))
    fail(Status::InvalidValue, "the block has ", threads,
         " threads, but kernel '", kernel.name, "' allows ",
         threadLimit(kernel));
  if (kernel.requiredThreads && config.block != kernel.requiredThreads)
    fail(Status::InvalidValue, "the block is ", config.block.str(),
         ", but kernel '", kernel.name, "' requires ",
         kernel.requiredThreads->str());
  if (config.sharedBytes > function.maxDynamicSharedBytes)
    fail(Status::InvalidValue, "the launch asks for ", config.sharedBytes,
         " bytes of dynamic shared memory, but kernel '", kernel.name,
         "' allows ", function.maxDynamicSharedBytes,
         "; raise CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES");
  unsigned registers = registerLimit(kernel, threads);
  if (alignUp(threads, warpSize) * registers > registersPerSm)
    fail(Status::LaunchOutOfResources, "registers are overcommitted: ", threads,
         " threads with ", registers, " each need more than ", registersPerSm);
}

/// Arguments come as one pointer each, or in `extra` as one packed buffer.
static std::vector<uint8_t> packParameters(const Kernel &kernel,
                                           void **arguments, void **extra) {
  std::vector<uint8_t> storage(size_t(2) * kernel.parameterBytes);
  Bytes bytes{storage.data(), storage.data() + kernel.parameterBytes};
  if (arguments && extra)
    fail(Status::InvalidValue, "kernelParams and extra exclude each other");
  const char *buffer = nullptr;
  size_t size = 0;
  for (; extra && extra[0]; extra += 2) {
    auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == 1)
      buffer = static_cast<const char *>(extra[1]);
    else if (key == 2)
      size = deref(static_cast<const size_t *>(extra[1]));
    else
      fail(Status::InvalidValue, "unknown key ", key, " in extra");
  }
  if (!kernel.parameters.empty() && !arguments &&
      (!buffer || size < kernel.parameterBytes))
    fail(Status::InvalidValue, "kernel '", kernel.name, "' needs ",
         kernel.parameterBytes, " bytes of arguments, but has ", size);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    auto [offset, length] = kernel.parameters[i];
    const char *from = arguments
                           ? &deref(static_cast<const char *>(arguments[i]))
                           : buffer + offset;
    if (length)
      (bytes + offset).write(from, length);
  }
  return storage;
}

/// Returns the members of the launch's entry in the statistics.
static std::string run(Driver &driver, const Launch &launch, Profiling mode) {
  driver.needsAllBlocks &= mode == Profiling::Sample;
  if (mode == Profiling::Off)
    return launch.describe(launch.run().total());
  Profile profile(launch, mode == Profiling::Sample);
  driver.needsAllBlocks |= profile.needsAllBlocks;
  return concat(launch.describe(profile.tally.total()),
                R"(, "most_blocks_per_sm": )",
                mostBlocksPerSm(driver.device.chip, launch.block.volume(),
                                launch.sharedBytes()),
                ", ", profile.describe(*launch.kernel));
}

static void launch(Driver &driver, const LaunchConfig &config, void *handle,
                   void **arguments, void **extra) {
  const Function &function = driver.functions[handle];
  const Kernel &kernel = *function.kernel;
  driver.streams.check(config.stream);
  checkExtent("grid", config.grid, maxGrid);
  checkBlock(function, config);
  std::optional<Dim3> cluster = clusterOf(driver, function, config);
  Launch launch{&driver.device,
                &driver.memory,
                &kernel,
                function.owner->variableAddresses,
                config.grid,
                config.block,
                cluster.value_or(Dim3()),
                cluster.has_value(),
                config.sharedBytes,
                registerLimit(kernel, config.block.volume()),
                packParameters(kernel, arguments, extra),
                requestsPdl(driver.device.chip, config)};
  // A bad setting fails the call, and not the context.
  Profiling mode = currentProfiling();
  auto execute = [&driver, handle, launch, mode](Touched &touched,
                                                 bool isReplay) mutable {
    if (!driver.functions.contains(handle))
      fail(Status::IllegalInstruction, "its module has been unloaded");
    launch.touched = &touched;
    std::string entry = run(driver, launch, mode);
    driver.launchStatistics +=
        concat(driver.launchStatistics.empty() ? "\n  {" : ",\n  {", entry,
               isReplay ? R"(, "replayed": true})" : "}");
  };
  driver.streams.submit(config.stream,
                        {concat("kernel '", kernel.name, "'"), execute});
}

TC_EXPORT Status cuLaunchKernel(void *function, unsigned gridX, unsigned gridY,
                                unsigned gridZ, unsigned blockX,
                                unsigned blockY, unsigned blockZ,
                                unsigned sharedBytes, void *stream,
                                void **arguments, void **extra) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    launch(
        driver,
        {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, stream},
        function, arguments, extra);
  });
}

TC_EXPORT Status cuLaunchKernelEx(const LaunchConfig *config, void *function,
                                  void **arguments, void **extra) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    launch(driver, deref(config), function, arguments, extra);
  });
}

TC_EXPORT Status cuOccupancyMaxActiveBlocksPerMultiprocessor(
    int *blocks, void *function, int threads, size_t sharedBytes) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    deref(blocks) = blocksPerSm(driver.device.chip, driver.functions[function],
                                std::max(threads, 0), sharedBytes);
  });
}

TC_EXPORT Status cuOccupancyMaxActiveClusters(int *clusters, void *handle,
                                              const LaunchConfig *config) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    const Function &function = driver.functions[handle];
    const Chip &chip = driver.device.chip;
    std::optional<Dim3> cluster = clusterOf(driver, function, deref(config));
    if (!cluster)
      fail(Status::InvalidClusterSize,
           "neither the kernel nor the launch has a cluster size");
    checkExtent("block", config->block, maxBlock);
    deref(clusters) = chip.sms / cluster->volume() *
                      blocksPerSm(chip, function, config->block.volume(),
                                  config->sharedBytes);
  });
}

} // namespace tc::emulator
