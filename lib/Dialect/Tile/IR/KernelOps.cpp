//===- KernelOps.cpp - Kernels, launches and control flow -----------------===//

#include "tc/Dialect/Tile/IR/TileOps.h"
#include "tc/Target/Chip.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::tile;

/// Parses a region of one block, which `{}` would leave without it.
static ParseResult parseBody(OpAsmParser &parser, OperationState &state,
                             ArrayRef<OpAsmParser::Argument> arguments) {
  Region *region = state.addRegion();
  if (parser.parseRegion(*region, arguments))
    return failure();
  if (region->empty())
    region->emplaceBlock();
  return success();
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr name;
  SmallVector<OpAsmParser::Argument> arguments;
  return failure(parser.parseSymbolName(name, getSymNameAttrName(state.name),
                                        state.attributes) ||
                 parser.parseArgumentList(arguments,
                                          AsmParser::Delimiter::Paren,
                                          /*allowType=*/true) ||
                 parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parseBody(parser, state, arguments));
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printer.printSymbolName(getSymName());
  printer << '(';
  llvm::interleaveComma(
      getBody()->getArguments(), printer,
      [&](BlockArgument argument) { printer.printRegionArgument(argument); });
  printer << ')';
  SmallVector<StringRef> elided{getSymNameAttrName()};
  if (getMinBlocks() == 1)
    elided.push_back(getMinBlocksAttrName());
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(), elided);
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

static LogicalResult verifyArgument(KernelOp kernel, BlockArgument argument) {
  Type type = argument.getType();
  if (!type.isSignlessIntOrFloat() && !isa<MemRefType, TensorMapType>(type))
    return kernel.emitOpError("takes memrefs and scalars, not ") << type;
  if (!isa<MemRefType>(type))
    return success();
  bool read = false, written = false;
  for (Operation *view : argument.getUsers()) {
    for (Operation *user : view->getUsers()) {
      for (const MemoryAccess &access : getDeclaredAccesses(user)) {
        if (access.memory.getDefiningOp() != view)
          continue;
        read |= access.kind == MemoryAccess::Kind::Read;
        written |= access.kind == MemoryAccess::Kind::Write;
      }
    }
  }
  if (read && written)
    return kernel.emitOpError("both reads and writes argument ")
           << argument.getArgNumber();
  return success();
}

/// The passes must be able to tell which bytes a buffer or a ring stands for.
static LogicalResult verifyTraceable(Operation *op) {
  SmallVector<Type> given(op->getResultTypes());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(given, block.getArgumentTypes());
  if (!isa<AllocOp, TransposeOp, JoinOp, ProduceOp, WaitOp, scf::ForOp>(op) &&
      llvm::any_of(given, llvm::IsaPred<BufferType>))
    return op->emitOpError("cannot give a buffer");
  if (!isa<RingOp>(op) && llvm::any_of(given, llvm::IsaPred<RingType>))
    return op->emitOpError("cannot give a ring");
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  if (llvm::max_element(getWarps())[0] > tc::kMaxWarpsPerBlock ||
      getBlockWarps() > tc::kMaxWarpsPerBlock)
    return emitOpError("has more than the ")
           << tc::kMaxWarpsPerBlock << " warps that a block can have";
  const tc::Chip &chip = tc::getChip(*this);
  if (llvm::max_element(getCluster())[0] > chip.maxClusterSize ||
      getClusterSize() > chip.maxClusterSize)
    return emitOpError("has a cluster of ")
           << getCluster()[0] << "x" << getCluster()[1]
           << " blocks, but the limit on " << chip.name << " is "
           << chip.maxClusterSize;
  for (BlockArgument argument : getBody()->getArguments())
    if (failed(verifyArgument(*this, argument)))
      return failure();

  if (getBody()
          ->walk(
              [](Operation *op) -> WalkResult { return verifyTraceable(op); })
          .wasInterrupted())
    return failure();

  auto nests = getOps<ForWorkOp>();
  if (nests.empty())
    return success();
  for (Operation &op : *getBody())
    if (&op != *nests.begin() && !isa<AllocOp>(op) &&
        !isMemoryEffectFree(&op) &&
        !(isa<CopyInOp>(op) && op.isBeforeInBlock(*nests.begin())))
      return op.emitOpError("has an effect outside the kernel's tile.for_work");
  if (!llvm::hasSingleElement(nests))
    return emitOpError("has more than one tile.for_work");
  return success();
}

int64_t KernelOp::getBlockWarps() {
  auto roles = getOps<RolesOp>();
  return roles.empty() ? getComputeWarps()
                       : llvm::sum_of((*roles.begin()).getWarps());
}

int64_t KernelOp::getNumTeams() {
  if (getNumConsumers() > 1 || !getStaggered() ||
      getComputeWarps() % tc::kWarpsPerWarpgroup != 0)
    return getNumConsumers();
  return getComputeWarps() / tc::kWarpsPerWarpgroup;
}

int64_t KernelOp::getNumConsumers() {
  auto roles = getOps<RolesOp>();
  if (roles.empty())
    return getPingpong() ? 2 : 1;
  return (*roles.begin()).getWarps()[0] / getComputeWarps();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << getKernelAttr() << " is not a tile.kernel";
  if ((*this)->getParentOfType<KernelOp>())
    return emitOpError("belongs in a host function");
  if (kernel.getBody()->getArgumentTypes() != getArguments().getTypes())
    return emitOpError("passes (")
           << getArguments().getTypes() << "), but the kernel takes ("
           << kernel.getBody()->getArgumentTypes() << ")";
  return success();
}

llvm::MapVector<KernelOp, SmallVector<LaunchOp>>
tile::getLaunches(ModuleOp module) {
  llvm::MapVector<KernelOp, SmallVector<LaunchOp>> launches;
  for (KernelOp kernel : module.getOps<KernelOp>())
    launches.try_emplace(kernel);
  SymbolTableCollection symbols;
  module.walk([&](LaunchOp launch) {
    launches[symbols.lookupNearestSymbolFrom<KernelOp>(launch,
                                                       launch.getKernelAttr())]
        .push_back(launch);
  });
  return launches;
}

void ForWorkOp::build(OpBuilder &builder, OperationState &state,
                      ValueRange extents, int64_t band) {
  state.addOperands(extents);
  state.getOrAddProperties<Properties>().band = builder.getI64IntegerAttr(band);
  state.addRegion()->emplaceBlock().addArguments(
      extents.getTypes(),
      SmallVector<Location>(extents.size(), state.location));
}

ParseResult ForWorkOp::parse(OpAsmParser &parser, OperationState &state) {
  Type i32 = parser.getBuilder().getI32Type();
  SmallVector<OpAsmParser::Argument> indices;
  SmallVector<OpAsmParser::UnresolvedOperand> extents;
  int64_t band = 1;
  if (parser.parseArgumentList(indices, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword("in") ||
      parser.parseOperandList(extents, AsmParser::Delimiter::Paren) ||
      parser.resolveOperands(extents, i32, state.operands) ||
      (succeeded(parser.parseOptionalKeyword("band")) &&
       parser.parseInteger(band)) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  state.getOrAddProperties<Properties>().band =
      parser.getBuilder().getI64IntegerAttr(band);
  for (OpAsmParser::Argument &index : indices)
    index.type = i32;
  return parseBody(parser, state, indices);
}

void ForWorkOp::print(OpAsmPrinter &printer) {
  printer << " (" << getBody()->getArguments() << ") in (" << getExtents()
          << ')';
  if (getBand() != 1)
    printer << " band " << getBand();
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(),
                                           {getBandAttrName()});
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

LogicalResult ForWorkOp::verify() {
  if (getExtents().empty() ||
      getBody()->getArgumentTypes() != getExtents().getTypes())
    return emitOpError("needs one i32 index for each extent, and at least one");
  return success();
}

LogicalResult RolesOp::verify() {
  if (getWarps().size() != getNumRegions() || getNumRegions() < 2)
    return emitOpError(
        "needs two or more regions, and a number of warps for each");
  int64_t computeWarps = (*this)->getParentOfType<KernelOp>().getComputeWarps();
  if (getWarps().front() != computeWarps &&
      getWarps().front() != 2 * computeWarps)
    return emitOpError("must give its first role the kernel's ")
           << computeWarps
           << " warps, or twice as many for two ping-pong consumers";
  if (!getRegisters())
    return success();
  if (getRegisters()->size() != getNumRegions())
    return emitOpError("needs a number of registers for each role");

  // Nothing else reports an overcommitted block: it just hangs.
  int64_t total = 0;
  for (auto [warps, registers] : llvm::zip(getWarps(), *getRegisters())) {
    if (warps % tc::kWarpsPerWarpgroup != 0 || warps > tc::kMaxWarpsPerBlock ||
        registers % 8 != 0 || registers < 24 || registers > 256)
      return emitOpError("gives registers to whole warpgroups, in multiples of "
                         "8 from 24 to 256");
    total += warps * registers;
  }
  int64_t warps = llvm::sum_of(getWarps());
  int64_t available = warps * tc::getLaunchRegisters(warps);
  if (total > available)
    return emitOpError("hands out ")
           << total * tc::kLanesPerWarp << " registers, but the block has "
           << available * tc::kLanesPerWarp;
  return success();
}

static LogicalResult verifyInPingPong(Operation *op) {
  auto roles = op->getParentOfType<RolesOp>();
  if (!roles || roles->getParentOfType<KernelOp>().getNumTeams() == 1 ||
      !roles.getRegion(0).isAncestor(op->getParentRegion()))
    return op->emitOpError(
        "belongs in a first role with two ping-pong consumers, or with the "
        "warpgroups of a staggered kernel");
  return success();
}

LogicalResult TeamOp::verify() { return verifyInPingPong(*this); }
LogicalResult TakeTurnOp::verify() { return verifyInPingPong(*this); }
LogicalResult PassTurnOp::verify() { return verifyInPingPong(*this); }

LogicalResult SkipOp::verify() {
  if (!getRingOp() || !getRingOp().hasMbarriers())
    return emitOpError("needs a tma ring that comes straight from tile.ring");
  return verifyInPingPong(*this);
}
