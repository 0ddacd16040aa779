//===- CacheTest.cpp - The cache of objects -------------------------------===//

#include "tc/Compiler/Cache.h"

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>
#include <thread>

using namespace mlir::tc;
namespace fs = std::filesystem;

namespace {
class Caching : public testing::Test {
protected:
  void SetUp() override {
    folder = testing::TempDir() + "tc-cache-XXXXXX";
    ASSERT_TRUE(mkdtemp(folder.data()));
  }
  void TearDown() override { fs::remove_all(folder); }

  /// As a new process would see it.
  Cache open(uint64_t diskLimit = 1 << 20) const {
    return {folder, 1 << 20, diskLimit};
  }
  std::string pathOf(const std::string &key) const {
    return folder + "/llvmcache-" + key;
  }

  std::string folder;
};
} // namespace

TEST_F(Caching, KeysTellTheirPartsApart) {
  EXPECT_EQ(Cache::getKey({"ab", "c"}), Cache::getKey({"ab", "c"}));
  EXPECT_NE(Cache::getKey({"ab", "c"}), Cache::getKey({"a", "bc"}));
}

TEST_F(Caching, MemoryDropsWhatWasUsedLongestAgo) {
  Cache cache("", /*memoryLimit=*/8, 0);
  cache.store("a", "1111");
  cache.store("b", "2222");
  EXPECT_EQ(cache.find("a"), "1111");
  cache.store("c", "3333");
  EXPECT_EQ(cache.find("b"), std::nullopt);
  EXPECT_EQ(cache.find("a"), "1111");
  cache.store("d", "too long to keep");
  EXPECT_EQ(cache.find("d"), std::nullopt);
}

TEST_F(Caching, AnyDamageIsAMiss) {
  open().store("a", "object");
  EXPECT_EQ(open().find("a"), "object");
  size_t size = fs::file_size(pathOf("a"));
  for (size_t position = 0; position < size; ++position) {
    open().store("a", "object");
    std::fstream(pathOf("a")).seekp(position).put('!');
    EXPECT_EQ(open().find("a"), std::nullopt) << position;
    open().store("a", "object");
    fs::resize_file(pathOf("a"), position);
    EXPECT_EQ(open().find("a"), std::nullopt) << position;
  }
}

TEST_F(Caching, AnEntryUnderAnotherKeyIsAMiss) {
  open().store("a", "object");
  fs::rename(pathOf("a"), pathOf("b"));
  EXPECT_EQ(open().find("b"), std::nullopt);
}

TEST_F(Caching, AFolderThatCannotBeMadeLeavesMemory) {
  std::ofstream(folder + "/file") << "in the way";
  Cache cache(folder + "/file/cache", 1 << 20, 1 << 20);
  cache.store("a", "object");
  EXPECT_EQ(cache.find("a"), "object");
}

TEST_F(Caching, TheDiskIsPrunedOfEntriesAlone) {
  std::ofstream(folder + "/other") << std::string(5000, 'x');
  for (const char *key : {"a", "b", "c", "d"}) {
    // Without this file, pruning is due.
    fs::remove(folder + "/llvmcache.timestamp");
    open(/*diskLimit=*/2500).store(key, std::string(1000, 'x'));
  }
  int kept = 0;
  for (const char *key : {"a", "b", "c", "d"})
    kept += open().find(key).has_value();
  EXPECT_EQ(kept, 2);
  EXPECT_TRUE(fs::exists(folder + "/other"));
}

TEST_F(Caching, AReaderNeverSeesAWriteInProgress) {
  const std::string object(100000, 'x');
  open().store("a", object);
  std::jthread writer([&] {
    for (int i = 0; i < 100; ++i)
      open().store("a", object);
  });
  for (int i = 0; i < 100; ++i)
    EXPECT_TRUE(open().find("a") == object);
}
