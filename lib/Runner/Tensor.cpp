//===- Tensor.cpp - An argument or result on the host ---------------------===//

#include "tc/Runner/Tensor.h"
#include "tc/Support/Error.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/Format.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::tc;

std::optional<NumberFormat> tc::getNumberFormat(Type type) {
  if (isa<Float8E4M3FNType, Float8E5M2Type, Float16Type, BFloat16Type,
          Float32Type, Float64Type>(type))
    return NumberFormat::floating(cast<FloatType>(type).getFloatSemantics());
  if (auto complex = dyn_cast<ComplexType>(type))
    if (auto part = dyn_cast<FloatType>(complex.getElementType());
        part && isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(part))
      return NumberFormat::complex(part.getFloatSemantics());
  for (unsigned width : {1, 4, 8, 16, 32, 64})
    if (type.isSignlessInteger(width))
      return NumberFormat::integer(width);
  if (type.isIndex())
    return NumberFormat::integer(64);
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

static llvm::Expected<int64_t> countElements(RankedTensorType type) {
  // In units of the widest element, so that the bytes fit as well.
  int64_t widest = isa<ComplexType>(type.getElementType()) ? 16 : 8;
  int64_t bytes = llvm::is_contained(type.getShape(), 0) ? 0 : widest;
  for (int64_t size : type.getShape())
    if (llvm::MulOverflow(bytes, size, bytes))
      return makeError("the size of {0} overflows 64 bits", type);
  return bytes / widest;
}

llvm::Expected<Tensor> Tensor::create(RankedTensorType type) {
  llvm::Expected<int64_t> count = countElements(type);
  if (!count)
    return count.takeError();
  return create(type, {{0, *count}});
}

llvm::Expected<Tensor> Tensor::create(RankedTensorType type,
                                      std::vector<Span> spans) {
  std::optional<NumberFormat> format = getNumberFormat(type.getElementType());
  if (!format)
    return makeError("cannot read or write elements of type {0}",
                     type.getElementType());
  Tensor tensor;
  if (llvm::Error error = countElements(type).moveInto(tensor.count))
    return error;
  int64_t held = 0;
  for (Span span : spans)
    held += span.count;
  if (llvm::Error error = checkHostMemory(held, format->getBytes()))
    return withContext(llvm::formatv("{0} is too large", type),
                       std::move(error));

  tensor.type = type;
  tensor.format = *format;
  tensor.spans = std::move(spans);
  size_t bytes = tensor.count * format->getBytes();
  if (bytes == 0)
    return tensor;
  void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    return makeError("cannot map the {0} bytes of {1}", bytes, type);
  tensor.storage = {static_cast<char *>(pages), Unmap{bytes}};
  return tensor;
}

void Tensor::Unmap::operator()(char *pages) const { munmap(pages, bytes); }

static void writeBits(char *element, unsigned bytes, uint64_t bits) {
  for (unsigned i = 0; i < bytes; ++i, bits >>= 8)
    element[i] = static_cast<char>(bits);
}

std::complex<Number> Tensor::get(int64_t index) const {
  const char *element = storage.get() + index * format.getBytes();
  unsigned bytes = format.getPartBytes();
  uint64_t bits = format.readPart(element);
  if (format.isInteger())
    return Number(llvm::SignExtend64(bits, 8 * bytes));
  return {format.decode(bits),
          format.isComplex() ? format.decode(format.readPart(element + bytes))
                             : 0};
}

void Tensor::set(int64_t index, std::complex<Number> value) {
  char *element = storage.get() + index * format.getBytes();
  unsigned bytes = format.getPartBytes();
  writeBits(element, bytes,
            format.isInteger()
                ? static_cast<int64_t>(value.real())
                : format.encode(static_cast<double>(value.real())));
  if (format.isComplex())
    writeBits(element + bytes, bytes,
              format.encode(static_cast<double>(value.imag())));
}

std::string Tensor::describeIndex(int64_t index) const {
  SmallVector<int64_t> indices =
      delinearize(index, computeStrides(type.getShape()));
  return llvm::formatv("[{0}]", llvm::iterator_range(indices));
}

std::string Tensor::describeValue(std::complex<Number> value) const {
  unsigned bytes = format.getPartBytes();
  int digits = format.isInteger() ? 19 : bytes == 8 ? 16 : bytes == 4 ? 8 : 5;
  std::string text;
  llvm::raw_string_ostream stream(text);
  // The sign of a NaN means nothing.
  auto tidy = [](Number part) { return std::isnan(part) ? Number(NAN) : part; };
  stream << llvm::format("%.*Lg", digits, tidy(value.real()));
  if (format.isComplex())
    stream << llvm::format("%+.*Lgj", digits, tidy(value.imag()));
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
  if (count == 0)
    stream << "[]";
  else
    printSlice(stream, *this, type.getShape(), 0);
}
