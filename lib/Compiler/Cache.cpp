//===- Cache.cpp - Compiled objects, kept for later -----------------------===//

#include "tc/Compiler/Cache.h"

#include "UserFiles.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/Process.h"

#include <link.h>

using namespace mlir;
using namespace mlir::tc;

static constexpr size_t kMemoryLimit = 64 << 20;
static constexpr uint64_t kDiskLimit = 1 << 30;
static constexpr size_t kDigestLength = 2 * LLVM_BLAKE3_OUT_LEN;

static std::string digest(ArrayRef<StringRef> parts) {
  llvm::BLAKE3 hasher;
  for (StringRef part : parts) {
    hasher.update(std::to_string(part.size()) + ":");
    hasher.update(part);
  }
  return llvm::toHex(hasher.final(), /*LowerCase=*/true);
}

/// The ELF notes of the file that holds this code. The linker's build ID is
/// among them, which unlike a version number changes with every edit.
static std::string getBuildNotes() {
  auto visit = [](dl_phdr_info *file, size_t, void *result) {
    auto here = reinterpret_cast<uintptr_t>(&getBuildNotes);
    bool isOurs = false;
    std::string notes;
    for (const auto &segment : ArrayRef(file->dlpi_phdr, file->dlpi_phnum)) {
      uintptr_t start = file->dlpi_addr + segment.p_vaddr;
      isOurs |= segment.p_type == PT_LOAD && here - start < segment.p_memsz;
      if (segment.p_type == PT_NOTE)
        notes.append(reinterpret_cast<const char *>(start), segment.p_memsz);
    }
    if (isOurs)
      *static_cast<std::string *>(result) = notes;
    return static_cast<int>(isOurs);
  };
  std::string notes;
  dl_iterate_phdr(visit, &notes);
  return notes;
}

std::string Cache::getKey(ArrayRef<StringRef> parts) {
  static const std::string compiler = getBuildNotes();
  return digest({compiler, LLVM_VERSION_STRING, digest(parts)});
}

static std::string findFolder() {
  if (std::optional<std::string> chosen =
          llvm::sys::Process::GetEnv("TC_CACHE_DIR"))
    return *chosen;
  return findUserFolder("XDG_CACHE_HOME", ".cache");
}

Cache &Cache::get() {
  // Never destroyed, since other threads may compile while the process exits.
  static auto *cache = new Cache(findFolder(), kMemoryLimit, kDiskLimit);
  return *cache;
}

std::optional<std::string> Cache::find(StringRef key) {
  std::optional<std::string> object = recall(key);
  if (object)
    return object;
  object = read(key);
  if (object)
    remember(key, *object);
  return object;
}

void Cache::store(StringRef key, StringRef object) {
  remember(key, object);
  write(key, object);
}

std::optional<std::string> Cache::recall(StringRef key) {
  std::lock_guard lock(mutex);
  auto entry = llvm::find_if(
      entries, [&](const Entry &entry) { return entry.key == key; });
  if (entry == entries.end())
    return std::nullopt;
  entries.splice(entries.begin(), entries, entry);
  return entry->object;
}

void Cache::remember(StringRef key, StringRef object) {
  std::lock_guard lock(mutex);
  entries.push_front({key.str(), object.str()});
  for (memoryBytes += object.size(); memoryBytes > memoryLimit;
       entries.pop_back())
    memoryBytes -= entries.back().object.size();
}

std::string Cache::getPath(StringRef key) const {
  // llvm::pruneCache touches only files with this prefix.
  return (folder + "/llvmcache-" + key).str();
}

std::optional<std::string> Cache::read(StringRef key) const {
  if (folder.empty())
    return std::nullopt;
  llvm::ErrorOr<std::string> file = readUserFile(getPath(key));
  if (!file)
    return std::nullopt;
  StringRef contents = *file, object = contents.substr(kDigestLength);
  if (!contents.starts_with(digest({key, object})))
    return std::nullopt;
  return object.str();
}

void Cache::write(StringRef key, StringRef object) const {
  if (folder.empty() ||
      writeUserFile(getPath(key), {digest({key, object}), object}))
    return;
  llvm::pruneCache(folder, {.Expiration = std::chrono::seconds(0),
                            .MaxSizeBytes = diskLimit});
}
