//===- Frame.cpp - A kernel and its arguments -----------------------------===//

#include "Frame.h"
#include "tc/Dialect/TC/Emission/Frame.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

Frame::Frame(LaunchSite &site, ScheduleAttr schedule, int64_t warps,
             int64_t stages, int64_t cluster)
    : KernelFrame(site, schedule, "_fft"), setUp(b) {
  kernel.setWarps({warps, 1});
  kernel.setStages(stages);
  kernel.setCluster({1, cluster});
}

ValueRange Frame::beginWork(ValueRange extents) {
  auto counts = llvm::map_to_vector(
      extents, [&](Value extent) { return getSize(b, extent); });
  auto work = tile::ForWorkOp::create(b, counts, /*band=*/1);
  setUp.setInsertionPoint(work);
  b.setInsertionPointToStart(work.getBody());
  return work.getBody()->getArguments();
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

Value Frame::loadTable(ArrayRef<std::complex<float>> table) {
  Value buffer = allocate(std::ssize(table));
  Coord shape = tile::getTileShape(buffer.getType());
  std::vector<float> parts;
  for (std::complex<float> point : table)
    parts.insert(parts.end(), {point.real(), point.imag()});
  parts.resize(shape[1]);

  Value source = addArgument(site.createTable(
      kernel.getSymName() + "_twiddles",
      DenseElementsAttr::get(RankedTensorType::get(shape, b.getF32Type()),
                             ArrayRef(parts))));
  Value view = tile::ViewOp::create(setUp, tile::getViewType(buffer.getType()),
                                    source, Value());
  Value zero = Int::i32(setUp, 0);
  tile::CopyInOp::create(setUp, view, ValueRange{zero, zero}, buffer,
                         tile::Engine::Threads, ArrayRef<int64_t>());
  return buffer;
}
