//===- TensorIO.cpp - Tensors from and to the user ------------------------===//

#include "tc/Runner/TensorIO.h"
#include "tc/Runner/Npy.h"
#include "tc/Runner/Tool.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// Converts a user's values to a tensor's element type, one after the other.
class Filler {
public:
  explicit Filler(Tensor &tensor) : tensor(tensor) {}

  /// Returns false for a value that the element type cannot stand for.
  bool append(std::complex<double> value) {
    const NumberFormat &format = tensor.getFormat();
    if (value.imag() != 0 ||
        (format.isInteger() && !format.fits(value.real()))) {
      refused = value;
      return false;
    }
    tensor.set(next, value.real());
    overflows +=
        std::isfinite(value.real()) && !std::isfinite(tensor.get(next));
    ++next;
    return true;
  }

  llvm::Error finish(StringRef origin) {
    Type type = tensor.getType().getElementType();
    if (refused) {
      std::string text;
      llvm::raw_string_ostream stream(text);
      stream << llvm::format("%.16g", refused->real());
      if (refused->imag() != 0)
        stream << llvm::format("%+.16gj", refused->imag());
      return makeError("the value {0} at {1} does not fit {2}", text,
                       tensor.describeIndex(next), type);
    }
    if (overflows > 0)
      llvm::WithColor::warning()
          << origin << ": " << overflows << " of " << tensor.size()
          << " values overflow " << type << "\n";
    return llvm::Error::success();
  }

private:
  Tensor &tensor;
  int64_t next = 0, overflows = 0;
  std::optional<std::complex<double>> refused;
};
} // namespace

static llvm::Error readNpy(StringRef path, Tensor &tensor) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  llvm::Expected<NpyArray> array = NpyArray::parse((*file)->getBuffer());
  if (!array)
    return array.takeError();
  if (array->getShape() != tensor.getType().getShape())
    return makeError("it has the shape ({0}), but {1} is needed",
                     llvm::iterator_range(array->getShape()), tensor.getType());

  Filler filler(tensor);
  array->forEach(
      [&](std::complex<double> value) { return filler.append(value); });
  return filler.finish(path);
}

static llvm::Error readInline(StringRef text, Tensor &tensor) {
  std::string type;
  llvm::raw_string_ostream stream(type);
  for (int64_t size : tensor.getType().getShape())
    stream << size << 'x';
  stream << tensor.getType().getElementType();
  auto [given, list] = text.split('=');
  if (given.trim() != type)
    return makeError("expected @FILE.npy or {0}=VALUES, not '{1}'", type,
                     given);

  SmallVector<StringRef> words;
  llvm::SplitString(list, words, ", \t\r\n[]");
  int64_t count = words.size();
  if (count != 1 && count != tensor.size())
    return makeError("{0} takes {1} values, or one for all, but has {2}", type,
                     tensor.size(), count);
  SmallVector<double> values(count);
  for (auto [word, value] : llvm::zip_equal(words, values))
    if (!llvm::to_float(word, value))
      return makeError("'{0}' is not a number", word);

  Filler filler(tensor);
  for (int64_t i = 0; i < tensor.size(); ++i)
    if (!filler.append(values[count == 1 ? 0 : i]))
      break;
  return filler.finish(type);
}

llvm::Expected<Tensor> tc::readTensor(StringRef specification, Type type) {
  llvm::Expected<Tensor> tensor = Tensor::create(type);
  if (!tensor)
    return tensor;
  llvm::Error error = specification.consume_front("@")
                          ? withContext("cannot use '" + specification + "'",
                                        readNpy(specification, *tensor))
                          : readInline(specification, *tensor);
  if (error)
    return error;
  return tensor;
}

llvm::Error tc::writeTensor(StringRef path, const Tensor &tensor) {
  RankedTensorType type = tensor.getType();
  const NumberFormat &format = tensor.getFormat();
  bool inNumPy =
      format.isInteger() ||
      isa<Float16Type, Float32Type, Float64Type>(type.getElementType());
  if (!inNumPy) {
    llvm::Expected<Tensor> wide =
        Tensor::create(type.clone(Float32Type::get(type.getContext())));
    if (!wide)
      return wide.takeError();
    for (int64_t i = 0; i < tensor.size(); ++i)
      wide->set(i, tensor.get(i));
    return writeTensor(path, *wide);
  }
  std::string dtype =
      (format.isInteger() ? "<i" : "<f") + std::to_string(format.getBytes());
  ArrayRef<char> bytes = tensor.getBytes();
  return writeFile(path, {makeNpyHeader(dtype, type.getShape()),
                          StringRef(bytes.data(), bytes.size())});
}

llvm::Expected<Tensor> tc::makeRandomTensor(Type type,
                                            Distribution distribution,
                                            std::mt19937_64 &generator) {
  llvm::Expected<Tensor> tensor = Tensor::create(type);
  if (!tensor)
    return tensor;
  auto fill = [&](auto draw) {
    for (int64_t i = 0, size = tensor->size(); i < size; ++i)
      tensor->set(i, draw(generator));
  };
  unsigned bits = 8 * tensor->getFormat().getBytes();
  if (distribution == Distribution::Integers)
    fill(std::uniform_int_distribution<int>(-3, 3));
  else if (tensor->getFormat().isInteger())
    fill(std::uniform_int_distribution<int>(llvm::minIntN(bits),
                                            llvm::maxIntN(bits)));
  else
    fill(std::normal_distribution<double>());
  return tensor;
}
