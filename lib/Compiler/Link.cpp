//===- Link.cpp - Programs in this process --------------------------------===//

#include "tc/Compiler/Link.h"
#include "tc/Compiler/Cache.h"
#include "tc/Compiler/LoweredModule.h"
#include "tc/Compiler/Object.h"
#include "tc/Compiler/TuningRecords.h"
#include "tc/Dialect/TC/Scheduling/Schedule.h"
#include "tc/Dialect/TC/Strategies/Problem.h"
#include "tc/Support/Error.h"
#include "tc/Support/Isolation.h"
#include "tc/Target/Host.h"
#include "tc/Target/Ptxas.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tc;
namespace orc = llvm::orc;

namespace {
/// The memory of a linked program.
struct Image {
  std::unique_ptr<llvm::WritableMemoryBuffer> weights;
  std::unique_ptr<orc::LLJIT> jit;
};
} // namespace

static llvm::Error defineSymbols(Image &image) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, void *address) {
    symbols[image.jit->mangleAndIntern(name)] = {
        orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
  };
  for (const RuntimeFunction &function : getRuntimeFunctions())
    define(function.name, function.address);
  define(Weights::kSymbol, image.weights->getBufferStart());
  return image.jit->getMainJITDylib().define(
      orc::absoluteSymbols(std::move(symbols)));
}

llvm::Expected<LinkedProgram> tc::linkObject(StringRef object, StringRef symbol,
                                             const Weights &weights) {
  if (llvm::Error error = initializeHostTarget())
    return error;
  auto image = std::make_shared<Image>();
  image->weights =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(weights.getBytes());
  if (!image->weights)
    return makeError("there is no memory for {0} bytes of weights",
                     weights.getBytes());
  char *next = image->weights->getBufferStart();
  for (StringRef part : weights.getParts())
    next = llvm::copy(part, next);

  // Host code has no constructors, and no thread-local data.
  if (llvm::Error error = orc::LLJITBuilder()
                              .setPlatformSetUp(orc::setUpInactivePlatform)
                              .create()
                              .moveInto(image->jit))
    return error;
  if (llvm::Error error = defineSymbols(*image))
    return error;
  if (llvm::Error error = image->jit->addObjectFile(
          llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;
  llvm::Expected<orc::ExecutorAddr> address = image->jit->lookup(symbol);
  if (!address)
    return address.takeError();
  return LinkedProgram(image, address->toPtr<const TcProgram *>());
}

void tc::describeCard(Source &source, const Chip &chip,
                      const tcrt::Device &device) {
  ModuleOp module = source.getModule();
  if (device.computeCapability == chip.computeCapability &&
      !isLowered(module) && !module->hasAttr(kMultiprocessorsAttrName))
    module->setAttr(kMultiprocessorsAttrName,
                    Builder(module).getI64IntegerAttr(device.multiprocessors));
}

namespace {
/// What the cache holds about one function for one chip.
struct CachedFunction {
  /// Its entry under `parts`, which `make` gives on a miss.
  llvm::Expected<std::string>
  get(SmallVector<StringRef> parts,
      function_ref<llvm::Expected<std::string>()> make) {
    if (llvm::Error error = checkInterrupt())
      return error;
    auto multiprocessors = source.getModule()->getAttrOfType<IntegerAttr>(
        kMultiprocessorsAttrName);
    std::string card =
        multiprocessors ? toString(multiprocessors.getValue(), 10, false) : "";
    // The source's name is in the messages that host code fails with.
    parts.append({source.getText(), source.getName(), function.getName(),
                  chip.name, card});
    std::string key = Cache::getKey(parts);
    if (std::optional<std::string> known = Cache::get().find(key))
      return std::move(*known);
    llvm::Expected<std::string> made = make();
    if (made)
      Cache::get().store(key, *made);
    return made;
  }

  llvm::Expected<std::string> getObject(const ObjectOptions &options) {
    std::string ptxas =
        options.ptxas ? getPtxasVersion(*options.ptxas) : "no ptxas";
    SmallVector<StringRef> parts{"object", ptxas};
    for (const auto &[problem, schedule] : options.schedules)
      parts.append({problem, schedule});
    return get(parts, [&] {
      return compileToObject(source, function, chip, options);
    });
  }

  /// A line for each problem. With them at hand, a hit needs no pass to run,
  /// and the records of other problems cause no miss.
  llvm::Expected<std::string> listProblems() {
    return get({"problems"}, [&]() -> llvm::Expected<std::string> {
      // The compilation that follows has the same remarks.
      llvm::raw_null_ostream nowhere;
      llvm::SaveAndRestore<raw_ostream *> silence(source.notes, &nowhere);
      OwningOpRef<ModuleOp> module;
      if (llvm::Error error = fuse(source, chip, function).moveInto(module))
        return error;
      Problems problems = getProblems(*module);
      return llvm::join(llvm::make_first_range(problems), "\n");
    });
  }

  Source &source;
  func::FuncOp function;
  const Chip &chip;
};
} // namespace

/// A record only makes a program faster, so a bad one is no error.
static void warnOfRecord(Source &source, const Twine &message) {
  *source.notes << "warning: " << message << "\n";
}

static llvm::Expected<Tuned> readRecords(CachedFunction &cached,
                                         const TuningRecords &records) {
  Tuned tuned;
  if (!records.exist() || isLowered(cached.source.getModule()))
    return tuned;
  llvm::Expected<std::string> problems = cached.listProblems();
  if (!problems)
    return problems.takeError();
  for (StringRef problem : llvm::split(*problems, '\n')) {
    llvm::Expected<std::optional<std::string>> found = records.find(problem);
    if (!found)
      warnOfRecord(cached.source, toString(found.takeError()));
    else if (*found)
      tuned.schedules.emplace(problem, **found);
  }
  tuned.isComplete = tuned.schedules.size() > StringRef(*problems).count('\n');
  return tuned;
}

llvm::Expected<Tuned> tc::findTuned(Source &source, func::FuncOp function,
                                    const Chip &chip,
                                    const tcrt::Device &device) {
  describeCard(source, chip, device);
  CachedFunction cached{source, function, chip};
  return readRecords(cached, TuningRecords(device, chip));
}

static llvm::Expected<std::string> getTunedObject(CachedFunction &cached,
                                                  const TuningRecords &records,
                                                  ObjectOptions options) {
  llvm::Expected<Tuned> found = readRecords(cached, records);
  if (!found)
    return found.takeError();
  options.schedules = std::move(found->schedules);
  llvm::Expected<std::string> tuned = cached.getObject(options);
  if (tuned || options.schedules.empty())
    return tuned;

  // A record may have been edited, or come from a compiler with other limits.
  std::string reason = toString(tuned.takeError());
  options.schedules.clear();
  llvm::Expected<std::string> untuned = cached.getObject(options);
  if (untuned)
    warnOfRecord(
        cached.source,
        "ignoring this function's tuning records in '" + records.getFolder() +
            "', which do not compile; tune it "
            "again: " +
            StringRef(reason).split('\n').first.split("error: ").second);
  return untuned;
}

llvm::Expected<LinkedProgram>
tc::getProgram(Source &source, func::FuncOp function, const Chip &chip,
               const tcrt::Device &device, const Schedules *schedules) {
  // The driver compiles PTX itself, so it is no error to be without a cubin.
  ObjectOptions options{.symbol = "program"};
  if (device.runsCubin(chip.computeCapability))
    options.ptxas = findPtxas(chip);
  if (schedules)
    options.schedules = *schedules;

  describeCard(source, chip, device);
  CachedFunction cached{source, function, chip};
  llvm::Expected<std::string> object =
      schedules ? cached.getObject(options)
                : getTunedObject(cached, TuningRecords(device, chip), options);
  if (!object)
    return object.takeError();
  return withContext("cannot link the host code",
                     linkObject(*object, options.symbol, Weights(function)));
}
