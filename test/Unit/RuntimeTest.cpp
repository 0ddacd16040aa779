//===- RuntimeTest.cpp - The host ABI, on the emulator --------------------===//

#include "tc/Runtime/Graph.h"
#include "tc/Runtime/Module.h"

#include <gtest/gtest.h>
#include <thread>

using namespace tcrt;

/// Writes each block's rank in its cluster, plus one, to its own byte.
static const char *const kPtx = R"(
.version 8.0
.target sm_90a
.address_size 64
.visible .entry ranks(.param .u64 out) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<3>;
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %ctaid.x;
  cvt.u64.u32 %rd1, %r0;
  add.u64 %rd2, %rd0, %rd1;
  mov.u32 %r1, %cluster_ctarank;
  add.u32 %r1, %r1, 1;
  st.global.u8 [%rd2], %r1;
  ret;
})";

static constexpr TcKernel kPairs = {"ranks", 1, 2, 200 * 1024};

static int32_t launchPairs(TcCall *call, TcTensor *tensors) {
  void *parameters[] = {static_cast<void *>(&tensors[0].data)};
  return tcrtLaunch(call, &kPairs, 3, parameters);
}

namespace {
class Runtime : public testing::Test {
protected:
  void SetUp() override {
    auto opened = Device::open(DriverKind::Emulator, 0);
    ASSERT_EQ(opened.status().message, "");
    device = std::move(*opened);
    auto loaded = Module::load(*device, kPtx, "");
    ASSERT_EQ(loaded.status().message, "");
    module = std::move(*loaded);
  }

  /// Calls `function` on 8 zero bytes, keeps them, and returns its message.
  std::string call(TcHostFunction function) {
    Result<Buffer> buffer = Buffer::allocate(*device, bytes.size());
    EXPECT_FALSE(buffer->fill(0).failed());
    tensor.data = buffer->address();
    Status status = module->call(function, &tensor, {}, nullptr);
    EXPECT_FALSE(buffer->download(bytes.data()).failed());
    return status.message;
  }

  std::unique_ptr<Device> device;
  std::unique_ptr<Module> module;
  TcTensor tensor{};
  using Bytes = std::array<char, 8>;
  Bytes bytes{};
};
} // namespace

TEST_F(Runtime, LaunchesClustersWithLargeSharedMemory) {
  EXPECT_EQ(call(launchPairs), "");
  EXPECT_EQ(bytes, (Bytes{1, 2, 1, 2, 1, 2, 0, 0}));
}

TEST_F(Runtime, WorksFromANewThreadAndLeavesItsContextAlone) {
  std::thread([&] {
    EXPECT_EQ(call(launchPairs), "");
    cu::Context current = nullptr;
    EXPECT_FALSE(device->driver.contextGetCurrent(&current).failed());
    EXPECT_EQ(current, nullptr);
  }).join();
  EXPECT_EQ(bytes, (Bytes{1, 2, 1, 2, 1, 2, 0, 0}));
}

TEST_F(Runtime, TheFirstErrorSticks) {
  EXPECT_EQ(call([](TcCall *call, TcTensor *tensors) {
              EXPECT_EQ(tcrtRequire(call, 1, "holds"), 0);
              EXPECT_NE(tcrtRequire(call, 0, "first"), 0);
              tcrtRequire(call, 0, "second");
              EXPECT_EQ(tcrtResidentClusters(call, &kPairs), 1);
              return launchPairs(call, tensors);
            }),
            "first");
  EXPECT_EQ(bytes, Bytes{});
}

TEST_F(Runtime, ReadsWhatTheKernelsBeforeWrote) {
  EXPECT_EQ(call([](TcCall *call, TcTensor *tensors) {
              launchPairs(call, tensors);
              EXPECT_EQ(tcrtRead(call, tensors->data, 1), 0x01);
              EXPECT_EQ(tcrtRead(call, tensors->data, 4), 0x02010201);
              EXPECT_EQ(tcrtIsRunning(call), 1);
              EXPECT_EQ(tcrtRead(call, tensors->data, 16), 0);
              EXPECT_EQ(tcrtIsRunning(call), 0);
              return tcrtStatus(call);
            }),
            "the host reads integers of 1 to 8 bytes, not 16");
}

TEST_F(Runtime, RefusesToReadDuringACapture) {
  Result<Stream> stream = Stream::create(*device);
  auto read = [](TcCall *call, TcTensor *tensors) {
    tcrtRead(call, tensors->data, 1);
    return tcrtStatus(call);
  };
  Status status = Graph::capture(*stream, [&] {
                    return module->call(read, &tensor, {}, stream->handle());
                  }).status();
  EXPECT_TRUE(status.message.starts_with("a CUDA graph cannot capture"))
      << status.message;
}

TEST_F(Runtime, CountsResidentClusters) {
  EXPECT_EQ(call([](TcCall *call, TcTensor *tensors) {
              static constexpr TcKernel single = {"ranks", 32, 1, 100 * 1024};
              tensors->sizes[0] = tcrtResidentClusters(call, &single);
              tensors->sizes[1] = tcrtResidentClusters(call, &kPairs);
              return tcrtStatus(call);
            }),
            "");
  EXPECT_EQ(tensor.sizes[0], 2 * device->multiprocessors);
  EXPECT_EQ(tensor.sizes[1], device->multiprocessors / 2);
}

TEST_F(Runtime, NamesTheKernelThatDoesNotFit) {
  std::string message = call([](TcCall *call, TcTensor *) {
    static constexpr TcKernel large = {"ranks", 32, 1, 228 * 1024};
    return tcrtLaunch(call, &large, 1, nullptr);
  });
  EXPECT_TRUE(message.starts_with("kernel 'ranks': cuFuncSetAttribute failed"))
      << message;
}

TEST_F(Runtime, DescribesARefusedTensorMap) {
  std::string message = call([](TcCall *call, TcTensor *tensors) {
    alignas(64) char map[128];
    int64_t sizes[] = {7, 2}, strides[] = {2, 14}, box[] = {8, 2};
    return tcrtEncodeTiledMap(call, map, tensors->data, 2, sizes, strides, box,
                              0);
  });
  EXPECT_TRUE(message.ends_with("sizes [7, 2], strides [2, 14] and box [8, 2]"))
      << message;
}

static int32_t launchOnWorkspace(TcCall *call, TcTensor *tensors) {
  tcrtRequire(call, tensors->sizes[0] >= 0, "negative");
  TcTensor scratch = {tcrtWorkspace(call, tensors->sizes[0]), {}};
  tcrtRequire(call, scratch.data != nullptr, "null");
  return launchPairs(call, &scratch);
}

TEST_F(Runtime, AQueryEndsAtTheWorkspace) {
  tensor.sizes[0] = 8;
  Result<int64_t> size = module->query(launchOnWorkspace, &tensor);
  ASSERT_EQ(size.status().message, "");
  EXPECT_EQ(*size, 8);
  tensor.sizes[0] = -1;
  EXPECT_EQ(module->query(launchOnWorkspace, &tensor).status().message,
            "negative");
  // This launch would fault, since the tensor has no memory.
  size = module->query(launchPairs, &tensor);
  ASSERT_EQ(size.status().message, "");
  EXPECT_EQ(*size, 0);
}

TEST_F(Runtime, ChecksTheWorkspace) {
  Result<Buffer> buffer = Buffer::allocate(*device, 512);
  auto *address = static_cast<char *>(buffer->address());
  tensor.sizes[0] = 8;
  auto callWith = [&](Workspace workspace) {
    return module->call(launchOnWorkspace, &tensor, workspace, nullptr).message;
  };
  EXPECT_EQ(callWith({address, 8}), "");
  EXPECT_EQ(callWith({address, 7}),
            "the call needs a workspace of 8 bytes, and has 7");
  EXPECT_EQ(callWith({address + 128, 8}),
            "the workspace must be aligned to 256 bytes");
}

TEST_F(Runtime, MapsEmptyTensorsAndSingleRows) {
  EXPECT_EQ(
      call([](TcCall *call, TcTensor *tensors) {
        using Map = std::array<char, 128>;
        alignas(64) Map map = {1};
        int64_t sizes[] = {3, 1, 1}, strides[] = {2, 6, 6}, box[] = {8, 2, 1};
        tcrtEncodeTiledMap(call, &map, tensors->data, 3, sizes, strides, box,
                           0);
        sizes[1] = 0;
        tcrtEncodeTiledMap(call, &map, nullptr, 3, sizes, strides, box, 0);
        EXPECT_EQ(map, Map{});
        return tcrtStatus(call);
      }),
      "");
}

TEST_F(Runtime, ReportsAnAllocationThatFails) {
  Result<Buffer> buffer = Buffer::allocate(*device, size_t{1} << 60);
  EXPECT_NE(buffer.status().message.find("CUDA_ERROR_OUT_OF_MEMORY"),
            std::string::npos);
}
