//===- Frame.cpp - A kernel and its arguments -----------------------------===//

#include "Frame.h"
#include "../Host.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

static func::FuncOp getFunction(ImplicitLocOpBuilder &host) {
  return host.getInsertionPoint()->getParentOfType<func::FuncOp>();
}

Frame::Frame(ImplicitLocOpBuilder &host, SymbolTable &symbols, int64_t warps,
             int64_t stages, int64_t cluster)
    : host(host), b(host.getLoc(), host.getContext()), symbols(symbols),
      setUp(b) {
  func::FuncOp function = getFunction(host);
  kernel = tile::KernelOp::create(b, (function.getName() + "_fft").str(),
                                  Coord{warps, 1}, stages, Coord{1, cluster},
                                  /*persistent=*/false,
                                  /*shared_bytes=*/IntegerAttr());
  b.createBlock(&kernel.getRegion());
  symbols.insert(kernel, function->getIterator());
}

ValueRange Frame::beginWork(ValueRange extents) {
  auto counts = llvm::map_to_vector(extents, [&](Value extent) -> Value {
    std::optional<int64_t> constant = getConstantIntValue(extent);
    return constant ? Int::i32(b, *constant)
                    : addArgument(Int(host, extent).toI32());
  });
  auto work = tile::ForWorkOp::create(b, counts, /*band=*/1);
  setUp.setInsertionPoint(work);
  b.setInsertionPointToStart(work.getBody());
  return work.getBody()->getArguments();
}

void Frame::launch(bool isSerial) {
  kernel.setSerial(isSerial);
  tile::LaunchOp::create(host, kernel.getSymName(), arguments, Value());
}

Value Frame::addArgument(Value value) {
  arguments.push_back(value);
  return kernel.getBody()->addArgument(value.getType(), value.getLoc());
}

Value Frame::getScalar(Value scalar) {
  const Value *known = llvm::find(arguments, scalar);
  return known == arguments.end()
             ? addArgument(scalar)
             : kernel.getBody()->getArgument(known - arguments.begin());
}

tile::ViewOp Frame::getView(Strided operand, const ChunkShape &chunk) {
  Strided ordered{operand.base, operand.offset};
  auto take = [&](unsigned dim) {
    ordered.sizes.push_back(operand.sizes[dim]);
    ordered.strides.push_back(operand.strides[dim]);
  };
  for (unsigned dim : llvm::seq<unsigned>(operand.getRank()))
    if (!llvm::is_contained(chunk.dims, dim))
      take(dim);
  llvm::for_each(chunk.dims, take);

  int64_t alignment = Alignment::of(ordered.getRowStarts(ordered.getRank() - 1),
                                    ordered.getElementBytes())
                          .proven;
  auto type = tile::ViewType::get(b.getContext(), chunk.sides[0],
                                  chunk.sides[1], ordered.getElementType());
  return tile::ViewOp::create(setUp, type, addArgument(ordered.build(host)),
                              Value(), alignment);
}

Value Frame::allocate(int64_t points) {
  // TMA fills a buffer in whole panels.
  int64_t columns =
      llvm::alignTo(2 * points, tile::kBufferAlignment / sizeof(float));
  return tile::AllocOp::create(
      setUp,
      tile::BufferType::get(b.getContext(), 1, columns, b.getF32Type(), {}));
}

Value Frame::getTable(ArrayRef<std::complex<float>> table) {
  Value buffer = allocate(std::ssize(table));
  Coord shape = tile::getTileShape(buffer.getType());
  std::vector<float> parts;
  for (std::complex<float> point : table)
    parts.insert(parts.end(), {point.real(), point.imag()});
  parts.resize(shape[1]);

  Value source = addArgument(createTable(
      host, symbols, kernel.getSymName() + "_twiddles",
      DenseElementsAttr::get(RankedTensorType::get(shape, b.getF32Type()),
                             ArrayRef(parts))));
  Value view = tile::ViewOp::create(setUp, tile::getViewType(buffer.getType()),
                                    source, Value());
  Value zero = Int::i32(setUp, 0);
  tile::CopyInOp::create(setUp, view, ValueRange{zero, zero}, buffer,
                         tile::Engine::Threads, ArrayRef<int64_t>());
  return buffer;
}
