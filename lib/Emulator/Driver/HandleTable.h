//===- HandleTable.h - The objects behind opaque handles ------------------===//

#ifndef TC_EMULATOR_DRIVER_HANDLETABLE_H
#define TC_EMULATOR_DRIVER_HANDLETABLE_H

#include "Support/Error.h"

#include <map>

namespace tc::emulator {

/// The objects behind one kind of opaque handle. Handles are never reused, so a
/// stale one is always refused.
template <typename T>
class HandleTable {
public:
  explicit HandleTable(const char *kind, uintptr_t first)
      : kind(kind), next(first) {}

  void *add(T object) {
    void *handle = reinterpret_cast<void *>(next += 8);
    objects.emplace(handle, std::move(object));
    return handle;
  }

  T &operator[](void *handle) {
    auto found = objects.find(handle);
    if (found == objects.end())
      fail(Status::InvalidHandle, hex(reinterpret_cast<uintptr_t>(handle)),
           " is not a live ", kind);
    return found->second;
  }

  bool contains(void *handle) const { return objects.contains(handle); }

  void remove(void *handle) {
    (void)(*this)[handle];
    objects.erase(handle);
  }

  void clear() { objects.clear(); }

private:
  const char *kind;
  uintptr_t next;
  std::map<void *, T> objects;
};

} // namespace tc::emulator

#endif // TC_EMULATOR_DRIVER_HANDLETABLE_H
