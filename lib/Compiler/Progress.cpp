//===- Progress.cpp - A progress bar --------------------------------------===//

#include "tc/Compiler/Progress.h"

#include "llvm/Support/Process.h"

#include <atomic>

using namespace mlir;
using namespace mlir::tc;

static constexpr size_t kWidth = 30;
static constexpr llvm::StringLiteral kEraseLine = "\r\033[K";

static std::atomic_flag isLineTaken;

static bool takeLine() {
  return llvm::errs().is_displayed() &&
         llvm::sys::Process::GetEnv("TERM") != "dumb" &&
         !isLineTaken.test_and_set();
}

Progress::Progress(StringRef label, size_t total)
    : label(label), total(total), isShown(total > 0 && takeLine()) {
  draw();
}

Progress::~Progress() {
  if (!isShown)
    return;
  llvm::errs() << kEraseLine;
  isLineTaken.clear();
}

void Progress::advance() {
  std::lock_guard lock(mutex);
  done = std::min(done + 1, total);
  draw();
}

void Progress::draw() {
  if (!isShown)
    return;
  std::string bar(kWidth * done / total, '#');
  bar.resize(kWidth, ' ');
  llvm::errs() << llvm::formatv("{0}{1} [{2}] {3}/{4}", kEraseLine, label, bar,
                                done, total)
                      .str();
}
