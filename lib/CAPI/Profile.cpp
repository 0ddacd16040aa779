//===- Profile.cpp - Lower bounds for any PTX that was emulated -----------===//

#include "tc-c/Profile.h"

#include "Request.h"
#include "tc/Profile/Profile.h"
#include "tc/Support/Error.h"

using namespace mlir;
using namespace mlir::tc;

static llvm::Expected<std::string> profile(StringRef statistics, StringRef ptx,
                                           StringRef chipName) {
  llvm::Expected<const Chip *> chip = lookupChip(chipName);
  if (!chip)
    return chip.takeError();
  llvm::Expected<llvm::json::Value> parsed = llvm::json::parse(statistics);
  if (!parsed)
    return withContext("the statistics are no JSON", parsed.takeError());
  if (!parsed->getAsObject())
    return makeError("the statistics must be a JSON object");
  if (llvm::Error error = addBounds(*parsed->getAsObject(), ptx, **chip))
    return error;
  return llvm::formatv("{0}", *parsed).str();
}

const char *tcProfile(const char *statistics, const char *ptx,
                      const char *chip) {
  static thread_local std::string json;
  if (llvm::Error error = profile(statistics, ptx, chip).moveInto(json)) {
    refuse(TC_ERROR_ARGUMENT, std::move(error));
    return nullptr;
  }
  return json.c_str();
}
