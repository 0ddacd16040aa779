//===- Link.cpp - Programs in this process --------------------------------===//

#include "tc/Compiler/Link.h"
#include "tc/Compiler/Cache.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Object.h"
#include "tc/Support/Error.h"
#include "tc/Target/Host.h"
#include "tc/Target/Ptxas.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace mlir;
using namespace mlir::tc;
namespace orc = llvm::orc;

static llvm::Error defineRuntime(orc::LLJIT &jit) {
  orc::SymbolMap symbols;
  for (const RuntimeFunction &function : getRuntimeFunctions())
    symbols[jit.mangleAndIntern(function.name)] = {
        orc::ExecutorAddr::fromPtr(function.address),
        llvm::JITSymbolFlags::Exported};
  return jit.getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols)));
}

llvm::Expected<LinkedProgram> tc::linkObject(StringRef object,
                                             StringRef symbol) {
  if (llvm::Error error = initializeHostTarget())
    return error;
  // Host code has no constructors, and no thread-local data.
  std::shared_ptr<orc::LLJIT> jit;
  if (llvm::Error error = orc::LLJITBuilder()
                              .setPlatformSetUp(orc::setUpInactivePlatform)
                              .create()
                              .moveInto(jit))
    return error;
  if (llvm::Error error = defineRuntime(*jit))
    return error;
  if (llvm::Error error =
          jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;
  llvm::Expected<orc::ExecutorAddr> address = jit->lookup(symbol);
  if (!address)
    return address.takeError();
  return LinkedProgram(jit, address->toPtr<const TcProgram *>());
}

llvm::Expected<LinkedProgram> tc::getProgram(Source &source,
                                             func::FuncOp function,
                                             const Chip &chip,
                                             const tcrt::Device &device) {
  // The driver compiles PTX itself, so it is no error to be without a cubin.
  ObjectOptions options{.symbol = "program"};
  if (device.runsCubin(chip.computeCapability))
    options.ptxas = findPtxas();

  // The source's name is in the messages that host code fails with.
  std::string key = Cache::getKey(
      {source.getText(), source.getName(), function.getName(), chip.name,
       options.ptxas ? getPtxasVersion(*options.ptxas) : "no ptxas"});
  Cache &cache = Cache::get();
  std::optional<std::string> object = cache.find(key);
  if (!object) {
    if (llvm::Error error =
            compileToObject(source, function, chip, options).moveInto(object))
      return error;
    cache.store(key, *object);
  }
  return withContext("cannot link the host code",
                     linkObject(*object, options.symbol));
}
