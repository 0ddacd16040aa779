//===- Status.h - Success or a message --------------------------*- C++ -*-===//
//
// The runtime links no LLVM, so it has its own small Error and Expected.
//
//===----------------------------------------------------------------------===//

#ifndef TC_RUNTIME_STATUS_H
#define TC_RUNTIME_STATUS_H

#include <optional>
#include <string>
#include <utility>

namespace tcrt {

struct [[nodiscard]] Status {
  /// 0 for success, the driver's CUresult, or -1 for the runtime's own errors.
  int code = 0;
  std::string message;

  static Status error(std::string message) { return {-1, std::move(message)}; }
  bool failed() const { return code != 0; }
};

/// A value, or the failure that prevented it.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : value(std::move(value)) {}
  Result(Status failure) : outcome(std::move(failure)) {}

  bool failed() const { return !value; }
  const Status &status() const { return outcome; }
  T &operator*() { return *value; }
  T *operator->() { return &*value; }

private:
  std::optional<T> value;
  Status outcome;
};

} // namespace tcrt

/// Returns from the enclosing function if `expression`, a Status, failed.
#define TCRT_TRY(expression)                                                   \
  do {                                                                         \
    if (::tcrt::Status tried = (expression); tried.failed())                   \
      return tried;                                                            \
  } while (false)

#endif // TC_RUNTIME_STATUS_H
