//===- Host.cpp - Machine code for this processor -------------------------===//

#include "tc/Target/Host.h"
#include "tc/Support/Error.h"

#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;

/// Host code is one long block, and the time that LLVM's instruction scheduler
/// and register allocator take grows with the square of its length. It only
/// fills in the driver's arguments, so a large model loses little without them.
static constexpr unsigned kMostToOptimize = 2000;

llvm::Error tc::initializeHostTarget() {
  static const bool unavailable = llvm::InitializeNativeTarget() ||
                                  llvm::InitializeNativeTargetAsmPrinter();
  return unavailable
             ? makeError("this LLVM cannot compile for the host's processor")
             : llvm::Error::success();
}

llvm::Expected<std::string> tc::emitHostObject(llvm::Module &module) {
  if (llvm::Error error = initializeHostTarget())
    return error;
  llvm::orc::JITTargetMachineBuilder builder{
      llvm::Triple(llvm::sys::getProcessTriple())};
  builder.setRelocationModel(llvm::Reloc::PIC_)
      .setCodeModel(llvm::CodeModel::Small)
      .setCodeGenOptLevel(module.getInstructionCount() > kMostToOptimize
                              ? llvm::CodeGenOptLevel::None
                              : llvm::CodeGenOptLevel::Less);
  auto machine = builder.createTargetMachine();
  if (!machine)
    return machine.takeError();
  module.setTargetTriple((*machine)->getTargetTriple());
  module.setDataLayout((*machine)->createDataLayout());
  auto object = llvm::orc::SimpleCompiler(**machine)(module);
  if (!object)
    return object.takeError();
  return (*object)->getBuffer().str();
}
