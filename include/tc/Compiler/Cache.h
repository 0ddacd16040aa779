//===- Cache.h - Compiled objects, kept for later ---------------*- C++ -*-===//
//
// An entry on disk is a checksum and then the object. It appears by an atomic
// rename, so processes need no locks: two that miss at once both compile, and
// write the same bytes. Nothing here fails. An entry that cannot be read or has
// the wrong checksum is a miss, and one that cannot be written is dropped.
//
//===----------------------------------------------------------------------===//

#ifndef TC_COMPILER_CACHE_H
#define TC_COMPILER_CACHE_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <list>
#include <mutex>

namespace mlir::tc {

/// Any number of threads may use it at once.
class Cache {
public:
  /// Beyond its limits, each level drops the entries that were used longest
  /// ago. An empty `folder` leaves only the one in memory.
  Cache(std::string folder, size_t memoryLimit, uint64_t diskLimit)
      : folder(std::move(folder)), memoryLimit(memoryLimit),
        diskLimit(diskLimit) {}

  /// The process's cache, in TC_CACHE_DIR if that is set, and otherwise in the
  /// folder "tc" under XDG_CACHE_HOME or ~/.cache.
  static Cache &get();

  /// A digest of `parts` and of this build of the compiler.
  static std::string getKey(ArrayRef<StringRef> parts);

  std::optional<std::string> find(StringRef key);
  void store(StringRef key, StringRef object);

private:
  struct Entry {
    std::string key, object;
  };

  std::optional<std::string> recall(StringRef key);
  void remember(StringRef key, StringRef object);
  std::optional<std::string> read(StringRef key) const;
  void write(StringRef key, StringRef object) const;
  std::string getPath(StringRef key) const;

  const std::string folder;
  const size_t memoryLimit;
  const uint64_t diskLimit;

  std::mutex mutex;
  /// The most recently used come first.
  std::list<Entry> entries;
  size_t memoryBytes = 0;
};

} // namespace mlir::tc

#endif // TC_COMPILER_CACHE_H
