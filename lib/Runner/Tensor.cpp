//===- Tensor.cpp - An argument or result on the host ---------------------===//

#include "tc/Runner/Tensor.h"
#include "tc/Support/Error.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/Format.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::tc;
namespace endian = llvm::support::endian;

std::optional<NumberFormat> tc::getNumberFormat(Type type) {
  if (isa<Float8E4M3FNType, Float8E5M2Type, Float16Type, BFloat16Type,
          Float32Type, Float64Type>(type))
    return NumberFormat::floating(cast<FloatType>(type).getFloatSemantics());
  for (unsigned bytes : {1, 2, 4})
    if (type.isSignlessInteger(8 * bytes))
      return NumberFormat::integer(bytes);
  return std::nullopt;
}

llvm::Error tc::checkHostMemory(int64_t count, int64_t bytesEach) {
  int64_t available = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (count <= available / bytesEach)
    return llvm::Error::success();
  return makeError("{0:F1} GiB are needed, and this machine has {1:F1}",
                   std::ldexp(count, -30) * bytesEach,
                   std::ldexp(available, -30));
}

llvm::Expected<Tensor> Tensor::create(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  std::optional<NumberFormat> format = getNumberFormat(tensor.getElementType());
  if (!format)
    return makeError("cannot read or write elements of type {0}",
                     tensor.getElementType());

  int64_t count = llvm::is_contained(tensor.getShape(), 0) ? 0 : 1;
  for (int64_t size : tensor.getShape())
    if (llvm::MulOverflow(count, size, count))
      return makeError("the size of {0} overflows 64 bits", type);
  if (llvm::Error error = checkHostMemory(count, format->getBytes()))
    return withContext(llvm::formatv("{0} is too large", type),
                       std::move(error));
  return Tensor(tensor, *format, count * format->getBytes());
}

double Tensor::get(int64_t index) const {
  const char *element = &storage[index * format.getBytes()];
  switch (format.getBytes()) {
  case 1:
    return format.decode(static_cast<uint8_t>(*element));
  case 2:
    return format.decode(endian::read16le(element));
  case 4:
    return format.decode(endian::read32le(element));
  default:
    return format.decode(endian::read64le(element));
  }
}

void Tensor::set(int64_t index, double value) {
  char *element = &storage[index * format.getBytes()];
  uint64_t bits = format.encode(value);
  for (unsigned i = 0; i < format.getBytes(); ++i, bits >>= 8)
    element[i] = static_cast<char>(bits);
}

std::string Tensor::describeIndex(int64_t index) const {
  SmallVector<int64_t> indices =
      delinearize(index, computeStrides(type.getShape()));
  return llvm::formatv("[{0}]", llvm::iterator_range(indices));
}

std::string Tensor::describeValue(double value) const {
  if (std::isnan(value))
    return "nan";
  unsigned bytes = format.getBytes();
  int digits = format.isInteger() || bytes == 8 ? 16 : bytes == 4 ? 8 : 5;
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%.*g", digits, value);
  return text;
}

/// Prints the slice of `tensor` that has the sizes `shape` and the ordinal
/// `slice` among its like.
static void printSlice(raw_ostream &stream, const Tensor &tensor,
                       ArrayRef<int64_t> shape, int64_t slice) {
  if (shape.empty()) {
    stream << tensor.describeValue(tensor.get(slice));
    return;
  }
  constexpr int64_t printedWhole = 64, edge = 3;
  int64_t size = shape.front();
  bool elide = tensor.size() > printedWhole && size > 2 * edge;
  size_t depth = tensor.getType().getRank() - shape.size() + 1;
  std::string separator =
      shape.size() == 1 ? ", " : ",\n" + std::string(depth, ' ');
  stream << '[';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0)
      stream << separator;
    if (elide && i == edge) {
      stream << "..." << separator;
      i = size - edge;
    }
    printSlice(stream, tensor, shape.drop_front(), slice * size + i);
  }
  stream << ']';
}

void Tensor::print(raw_ostream &stream) const {
  if (storage.empty())
    stream << "[]";
  else
    printSlice(stream, *this, type.getShape(), 0);
}
