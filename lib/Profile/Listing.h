//===- Listing.h - A kernel's instructions, in PTX or SASS ------*- C++ -*-===//

#ifndef TC_LIB_PROFILE_LISTING_H
#define TC_LIB_PROFILE_LISTING_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mlir::tc {

struct Instruction {
  /// With its modifiers: "ld.shared.b32" or "HMMA.16816.F32".
  std::string opcode;
  /// The line of PTX that it is or comes from.
  int64_t line = 0;
  /// The index of the instruction that it branches to.
  std::optional<size_t> target;
  /// Only SASS has this.
  bool isPredicated = false;

  /// The opcode without modifiers.
  StringRef getMnemonic() const { return StringRef(opcode).split('.').first; }
  /// "tensor", "sfu", "global", "shared", "float", "convert", "integer",
  /// "move", "sync" or "control".
  StringRef getKind() const;
  /// Whether it tests an mbarrier.
  bool isPoll() const;
};

using Listing = std::vector<Instruction>;

/// How often warps issue each instruction of a listing.
using Visits = std::vector<double>;

/// Issued instructions by their kind.
using Mix = std::map<StringRef, double>;

Mix getMix(const Listing &listing, const Visits &visits);
double getTotal(const Mix &mix);

struct Loop {
  /// Of the PTX.
  int64_t firstLine = 0, lastLine = 0;
  /// The median visits of its instructions, added over all warps.
  double iterations = 0;
  /// Without the loops inside it.
  Mix mix;
};

/// The loops that ran, with the one that issued most first.
std::vector<Loop> findLoops(const Listing &listing, const Visits &visits);

} // namespace mlir::tc

#endif // TC_LIB_PROFILE_LISTING_H
