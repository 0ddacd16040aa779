//===- Device.cpp - What the driver says about the device -----------------===//

#include "Driver/Driver.h"

#include <algorithm>
#include <cstdio>

namespace tc::emulator {

TC_EXPORT Status cuDeviceGetCount(int *count) {
  return call(__func__, Needs::Init, [&](Driver &) { deref(count) = 1; });
}

TC_EXPORT Status cuDeviceGet(int *device, int ordinal) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    driver.checkDevice(ordinal);
    deref(device) = ordinal;
  });
}

TC_EXPORT Status cuDeviceGetName(char *name, int size, int device) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    driver.checkDevice(device);
    if (size <= 0)
      fail(Status::InvalidValue, "the buffer's size is ", size);
    std::snprintf(
        &deref(name), size, "%s",
        concat("TC emulator of an NVIDIA ", driver.device.chip.model).c_str());
  });
}

TC_EXPORT Status cuDeviceTotalMem_v2(size_t *bytes, int device) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    driver.checkDevice(device);
    deref(bytes) = driver.memory.capacity;
  });
}

TC_EXPORT Status cuDeviceGetAttribute(int *value, int attribute, int device) {
  return call(__func__, Needs::Init, [&](Driver &driver) {
    driver.checkDevice(device);
    const Chip &chip = driver.device.chip;
    // By their CU_DEVICE_ATTRIBUTE_ names. Clock rates are absent: with them a
    // caller could turn counters into times.
    const std::map<int, unsigned> values = {
        {1, maxThreadsPerBlock},         // MAX_THREADS_PER_BLOCK
        {2, maxBlock[0]},                // MAX_BLOCK_DIM_X
        {3, maxBlock[1]},                // MAX_BLOCK_DIM_Y
        {4, maxBlock[2]},                // MAX_BLOCK_DIM_Z
        {5, maxGrid[0]},                 // MAX_GRID_DIM_X
        {6, maxGrid[1]},                 // MAX_GRID_DIM_Y
        {7, maxGrid[2]},                 // MAX_GRID_DIM_Z
        {8, defaultSharedLimit},         // MAX_SHARED_MEMORY_PER_BLOCK
        {9, 64 << 10},                   // TOTAL_CONSTANT_MEMORY
        {10, warpSize},                  // WARP_SIZE
        {12, registersPerSm},            // MAX_REGISTERS_PER_BLOCK
        {16, chip.sms},                  // MULTIPROCESSOR_COUNT
        {18, 0},                         // INTEGRATED
        {20, 0},                         // COMPUTE_MODE
        {38, chip.l2Mib << 20},          // L2_CACHE_SIZE
        {39, chip.threadsPerSm},         // MAX_THREADS_PER_MULTIPROCESSOR
        {41, 1},                         // UNIFIED_ADDRESSING
        {75, chip.capability / 10},      // COMPUTE_CAPABILITY_MAJOR
        {76, chip.capability % 10},      // COMPUTE_CAPABILITY_MINOR
        {81, chip.sharedKibPerSm << 10}, // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
        {82, registersPerSm},            // MAX_REGISTERS_PER_MULTIPROCESSOR
        {83, 0},                         // MANAGED_MEMORY
        {95, 0},                         // COOPERATIVE_LAUNCH
        {97, chip.sharedKibPerBlock << 10}, // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        {106, chip.blocksPerSm},            // MAX_BLOCKS_PER_MULTIPROCESSOR
        {111, chip.reservedSharedBytes()},  // RESERVED_SHARED_MEMORY_PER_BLOCK
        {115, 0},                           // MEMORY_POOLS_SUPPORTED
        {120, chip.capability >= 90},       // CLUSTER_LAUNCH
        {127, chip.capability >= 90},       // TENSOR_MAP_ACCESS_SUPPORTED
    };
    auto found = values.find(attribute);
    if (found == values.end())
      fail(Status::InvalidValue, "the emulator has no device attribute ",
           attribute);
    deref(value) = found->second;
  });
}

} // namespace tc::emulator
