//===- Weights.cpp - Large constants, kept away from LLVM -----------------===//

#include "tc/Compiler/Weights.h"
#include "tc/Dialect/TC/Utils/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Object/ELF.h"

using namespace mlir;
using namespace mlir::tc;

/// Smaller constants go through LLVM with the host code.
static constexpr size_t kFewestBytes = 4096;

/// Linkers put `.lrodata` out of the way of the 32-bit offsets in other code.
static constexpr StringLiteral kSection = ".lrodata.tc_weights";

/// The value of a constant in a source, or of a global in a lowered module.
static Attribute getValue(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return constant.getValue();
  auto global = dyn_cast<LLVM::GlobalOp>(op);
  return global && global.getConstant() ? global.getValueAttr() : nullptr;
}

Weights::Weights(Operation *function) {
  SymbolTableCollection symbols;
  SetVector<Operation *> reached;
  reached.insert(function);
  for (size_t next = 0; next < reached.size(); ++next) {
    reached[next]->walk([&](Operation *op) {
      std::optional<ArrayRef<char>> data = getRawBytes(getValue(op));
      if (data && data->size() >= kFewestBytes &&
          offsets.try_emplace(data->data(), bytes).second) {
        parts.emplace_back(data->data(), data->size());
        bytes += data->size();
      }
    });
    if (auto uses = SymbolTable::getSymbolUses(reached[next]))
      for (const SymbolTable::SymbolUse &use : *uses)
        if (Operation *symbol = symbols.lookupNearestSymbolFrom(
                use.getUser(), use.getSymbolRef()))
          reached.insert(symbol);
  }
}

Weights::Offsets Weights::takeFrom(ModuleOp host) const {
  Offsets taken;
  for (auto global : host.getOps<LLVM::GlobalOp>()) {
    std::optional<ArrayRef<char>> data = getRawBytes(getValue(global));
    auto found = offsets.find(data ? data->data() : nullptr);
    if (found == offsets.end())
      continue;
    taken[global.getSymName()] = found->second;
    global.removeValueAttr();
    global.setLinkage(LLVM::Linkage::External);
  }
  return taken;
}

void Weights::bind(llvm::Module &host, const Offsets &offsets, bool isDefined) {
  if (offsets.empty())
    return;
  llvm::IRBuilder<> b(host.getContext());
  auto *start = new llvm::GlobalVariable(b.getInt8Ty(), /*isConstant=*/true,
                                         llvm::GlobalValue::ExternalLinkage);
  host.insertGlobalVariable(start);
  if (isDefined) {
    start->setInitializer(b.getInt8(1));
    start->setLinkage(llvm::GlobalValue::InternalLinkage);
    start->setSection(kSection);
    start->setCodeModel(llvm::CodeModel::Large);
  }
  for (const auto &[name, offset] : offsets) {
    llvm::GlobalVariable *global = host.getNamedGlobal(name);
    global->replaceAllUsesWith(b.CreatePtrAdd(start, b.getInt64(offset)));
    global->eraseFromParent();
  }
  start->setName(kSymbol);
}

llvm::Expected<SmallVector<StringRef>>
Weights::appendTo(std::string &object) const {
  using Elf = llvm::object::ELF64LEFile;
  llvm::Expected<Elf> file = Elf::create(object);
  if (!file)
    return file.takeError();
  auto sections = file->sections();
  if (!sections)
    return sections.takeError();
  SmallVector<StringRef> pieces{object};
  for (const Elf::Elf_Shdr &section : *sections) {
    llvm::Expected<StringRef> name = file->getSectionName(section);
    if (!name)
      return name.takeError();
    if (*name != kSection)
      continue;
    // The header lies in `object`, which is ours to change.
    auto &header = const_cast<Elf::Elf_Shdr &>(section);
    header.sh_offset = object.size();
    header.sh_size = bytes;
    pieces.append(parts);
  }
  return pieces;
}
