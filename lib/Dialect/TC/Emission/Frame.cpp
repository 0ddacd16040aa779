//===- Frame.cpp - A kernel and its launch --------------------------------===//

#include "tc/Dialect/TC/Emission/Frame.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

LaunchSite::LaunchSite(ImplicitLocOpBuilder &b, SymbolTable &symbols,
                       bool isAligned)
    : b(b), symbols(symbols), aligned(isAligned),
      condition(b, arith::ConstantIntOp::create(b, 1, 1)) {}

int64_t LaunchSite::promise(ValueRange counts, int64_t elementBytes,
                            int64_t most) {
  Alignment alignment = Alignment::of(counts, elementBytes);
  int64_t bytes =
      std::gcd(aligned ? alignment.possible : alignment.proven, most);
  require(areMultiples(b, counts, bytes / elementBytes));
  return bytes;
}

Value LaunchSite::createTable(const Twine &name, ElementsAttr contents) {
  auto type = MemRefType::get(contents.getShapedType().getShape(),
                              contents.getElementType());
  OpBuilder detached(b.getContext());
  auto global = memref::GlobalOp::create(
      detached, b.getLoc(), name.str(), b.getStringAttr("private"), type,
      contents, /*constant=*/true, IntegerAttr());
  return memref::GetGlobalOp::create(
      b, type,
      symbols.insert(global, symbols.getOp()->getRegion(0).front().begin()));
}

KernelFrame::KernelFrame(LaunchSite &site, ScheduleAttr schedule,
                         StringRef kind, StringRef stage)
    : site(site), host(site.b), b(host.getLoc(), host.getContext()) {
  auto function =
      host.getInsertionBlock()->getParent()->getParentOfType<func::FuncOp>();
  bool swap = schedule.isSwapped();
  kernel = tile::KernelOp::create(
      b,
      (function.getName() + kind + (site.isAligned() ? "" : "_general") + stage)
          .str(),
      tile::Coord{schedule.getWarps()[swap], schedule.getWarps()[!swap]},
      schedule.getStages().value_or(1), /*cluster=*/tile::Coord{1, 1},
      /*persistent=*/false, /*shared_bytes=*/IntegerAttr());
  kernel.setSerial(schedule.getEarlyLaunch() &&
                   !schedule.getEarlyLaunch().getValue());
  b.createBlock(&kernel.getRegion());
  site.symbols.insert(kernel, function->getIterator());
}

Value KernelFrame::getArgument(Value value) {
  const Value *known = llvm::find(arguments, value);
  return known == arguments.end()
             ? addArgument(value)
             : kernel.getBody()->getArgument(known - arguments.begin());
}

Value KernelFrame::addArgument(Value value) {
  arguments.push_back(value);
  return kernel.getBody()->addArgument(
      value.getType(),
      isa<MemRefType>(value.getType()) ? b.getLoc() : value.getLoc());
}

Value KernelFrame::getSize(OpBuilder &at, Value size) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return arith::ConstantIntOp::create(at, b.getLoc(), *constant, 32);
  Value &narrow = passed[size];
  if (!narrow)
    narrow = Int(host, size).toI32();
  return getArgument(narrow);
}

Value KernelFrame::getTable(Value memref) {
  Value &table = passed[memref];
  if (!table)
    table = Strided::of(host, memref).build(host);
  return getArgument(table);
}

void KernelFrame::launch() {
  site.launches.push_back(
      tile::LaunchOp::create(host, kernel.getSymName(), arguments, Value()));
}

LogicalResult tc::checkSizes(Location loc, ArrayRef<int64_t> sizes) {
  for (int64_t size : sizes)
    if (size > tile::kMaxExtent)
      return emitError(loc, "this op has a size of ")
             << size << ", but the limit is " << tile::kMaxExtent;
  return success();
}

LogicalResult tc::checkSizes(Location loc, ValueRange sizes) {
  return checkSizes(loc, llvm::map_to_vector(sizes, getStaticValue));
}
