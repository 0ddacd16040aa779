//===- Npy.cpp - NumPy's file format --------------------------------------===//
//
// A file is a magic string, two version bytes, the header's length, the header
// and the data. The header is a Python literal:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
//
//===----------------------------------------------------------------------===//

#include "tc/Runner/Npy.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

#include <bit>
#include <cstring>

using namespace llvm;
using namespace mlir::tc;

static_assert(std::endian::native == std::endian::little);

static constexpr StringLiteral kMagic = "\x93NUMPY";
/// NumPy's own limit.
static constexpr size_t kMaxRank = 64;

namespace {
struct Header {
  std::optional<StringRef> dtype;
  std::optional<bool> fortranOrder;
  std::optional<SmallVector<int64_t>> shape;
};

class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  Expected<Header> parse() {
    if (!consume("{"))
      return expected("'{'");
    Header header;
    while (!consume("}")) {
      if (Error error = parseEntry(header))
        return error;
      if (!consume(",") && !rest.starts_with("}"))
        return expected("',' or '}'");
    }
    if (!rest.ltrim().empty())
      return expected("nothing more");
    if (!header.dtype || !header.fortranOrder || !header.shape)
      return makeError(
          "its header lacks one of descr, fortran_order and shape");
    return header;
  }

private:
  Error parseEntry(Header &header) {
    std::optional<StringRef> key = parseString();
    if (!key || !consume(":"))
      return expected("a key");
    if (*key == "descr") {
      if (consume("["))
        return makeError("it holds records; save one numeric field of them");
      header.dtype = parseString();
      return header.dtype ? Error::success() : expected("a dtype");
    }
    if (*key == "fortran_order") {
      header.fortranOrder = consume("True");
      return *header.fortranOrder || consume("False")
                 ? Error::success()
                 : expected("True or False");
    }
    if (*key == "shape")
      return parseShape(header.shape.emplace());
    return makeError("its header has a key other than descr, fortran_order and "
                     "shape");
  }

  Error parseShape(SmallVectorImpl<int64_t> &shape) {
    if (!consume("("))
      return expected("'('");
    while (!consume(")")) {
      int64_t size = 0;
      if (StringRef start = rest; rest.consumeInteger(10, size) || size < 0) {
        rest = start;
        return expected("a size from 0 to 2^63 - 1");
      }
      if (shape.size() == kMaxRank)
        return makeError("it has more than {0} dimensions", kMaxRank);
      shape.push_back(size);
      consume("L"); // Python 2 wrote long integers so.
      if (!consume(",") && !rest.starts_with(")"))
        return expected("',' or ')'");
    }
    return Error::success();
  }

  std::optional<StringRef> parseString() {
    for (StringRef quote : {"'", "\""}) {
      if (consume(quote)) {
        StringRef value;
        std::tie(value, rest) = rest.split(quote);
        return value;
      }
    }
    return std::nullopt;
  }

  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  Error expected(StringRef what) {
    std::string found;
    raw_string_ostream(found).write_escaped(rest.take_front(24).trim());
    return makeError("its header is damaged: expected {0} at \"{1}\"", what,
                     found);
  }

  StringRef rest;
};
} // namespace

/// Removes everything before the data from `file`, and returns the header.
static Expected<StringRef> takeHeader(StringRef &file) {
  if (file.starts_with("PK"))
    return makeError("it is a zip archive, such as a .npz; save one array with "
                     "numpy.save");
  if (!file.consume_front(kMagic))
    return makeError("it is not a .npy file; write one with numpy.save");
  auto cutOff = [] { return makeError("it is cut off within its header"); };
  if (file.size() < 6)
    return cutOff();

  unsigned major = file.bytes_begin()[0], minor = file.bytes_begin()[1];
  if (major < 1 || major > 3 || minor != 0)
    return makeError(
        "it has format version {0}.{1}; 1.0, 2.0 and 3.0 are known", major,
        minor);
  size_t length = major == 1 ? support::endian::read16le(file.data() + 2)
                             : support::endian::read32le(file.data() + 2);
  file = file.drop_front(major == 1 ? 4 : 6);
  if (file.size() < length)
    return cutOff();
  StringRef header = file.take_front(length);
  file = file.drop_front(length);
  return header;
}

static bool isNumeric(char kind, unsigned bytes) {
  switch (kind) {
  case 'b':
    return bytes == 1;
  case 'i':
  case 'u':
    return is_contained({1u, 2u, 4u, 8u}, bytes);
  case 'f':
    return is_contained({2u, 4u, 8u}, bytes) || bytes == sizeof(long double);
  case 'c':
    return bytes == 8 || bytes == 16 || bytes == 2 * sizeof(long double);
  case 'V':
    // ml_dtypes' types are saved as raw bytes. Only bfloat16 has two.
    return bytes == 2;
  default:
    return false;
  }
}

Error NpyArray::setDtype(StringRef dtype) {
  StringRef rest = dtype;
  bigEndian = rest.starts_with(">");
  if (rest.find_first_of("<>|=") == 0)
    rest = rest.drop_front();
  if (!rest.empty() && !rest.drop_front().getAsInteger(10, itemBytes) &&
      isNumeric(rest.front(), itemBytes)) {
    kind = rest.front();
    return Error::success();
  }
  std::string shown;
  raw_string_ostream(shown).write_escaped(dtype.take_front(24));
  return makeError("its dtype '{0}' is not one of NumPy's numeric types; "
                   "convert it with astype('float32')",
                   shown);
}

Expected<NpyArray> NpyArray::parse(StringRef file) {
  Expected<StringRef> text = takeHeader(file);
  if (!text)
    return text.takeError();
  Expected<Header> header = HeaderParser(*text).parse();
  if (!header)
    return header.takeError();

  NpyArray array;
  if (Error error = array.setDtype(*header->dtype))
    return error;
  array.fortranOrder = *header->fortranOrder;
  array.shape = std::move(*header->shape);
  array.data = file;

  int64_t bytes = is_contained(array.shape, 0) ? 0 : array.itemBytes;
  for (int64_t size : array.shape)
    if (MulOverflow(bytes, size, bytes))
      return makeError("its shape overflows 64 bits");
  if (file.size() < static_cast<uint64_t>(bytes))
    return makeError("it is cut off: its shape needs {0} bytes of data, and it "
                     "has {1}",
                     bytes, file.size());
  if (file.size() > static_cast<uint64_t>(bytes))
    return makeError("its shape needs {0} bytes of data, but it has {1}; it is "
                     "damaged or holds several arrays",
                     bytes, file.size());
  return array;
}

Number NpyArray::readScalar(const char *bytes, unsigned size) const {
  char ordered[sizeof(long double)] = {};
  if (bigEndian)
    std::reverse_copy(bytes, bytes + size, ordered);
  else
    std::copy(bytes, bytes + size, ordered);
  uint64_t bits = support::endian::read64le(ordered);

  static const auto half = NumberFormat::floating(APFloat::IEEEhalf());
  static const auto bfloat = NumberFormat::floating(APFloat::BFloat());
  if (kind == 'b')
    return bits != 0;
  if (kind == 'u')
    return bits;
  if (kind == 'i')
    return SignExtend64(bits, 8 * size);
  if (size == 2)
    return (kind == 'V' ? bfloat : half).decode(bits);
  if (size == 4)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (size == 8)
    return std::bit_cast<double>(bits);
  long double wide;
  std::memcpy(&wide, ordered, sizeof(wide));
  return wide;
}

void NpyArray::forEach(function_ref<bool(std::complex<Number>)> visit) const {
  if (data.empty())
    return;
  int rank = shape.size();
  SmallVector<int64_t> strides(rank), index(rank);
  int64_t stride = itemBytes;
  for (int i = 0; i < rank; ++i) {
    int dimension = fortranOrder ? i : rank - 1 - i;
    strides[dimension] = stride;
    stride *= shape[dimension];
  }

  unsigned size = kind == 'c' ? itemBytes / 2 : itemBytes;
  int64_t offset = 0;
  for (size_t left = data.size() / itemBytes; left > 0; --left) {
    const char *item = data.data() + offset;
    if (!visit({readScalar(item, size),
                kind == 'c' ? readScalar(item + size, size) : 0}))
      return;
    for (int dimension = rank - 1; dimension >= 0; --dimension) {
      offset += strides[dimension];
      if (++index[dimension] < shape[dimension])
        break;
      offset -= strides[dimension] * std::exchange(index[dimension], 0);
    }
  }
}

std::string mlir::tc::makeNpyHeader(StringRef dtype, ArrayRef<int64_t> shape) {
  std::string text =
      "{'descr': '" + dtype.str() + "', 'fortran_order': False, 'shape': (";
  for (int64_t size : shape)
    text += std::to_string(size) + ", ";
  text += ")}";

  // Spaces and a newline bring the data to a multiple of 64 bytes.
  std::string prefix = kMagic.str() + std::string{1, 0, 0, 0};
  text.resize(alignTo(prefix.size() + text.size() + 1, 64) - prefix.size(),
              ' ');
  text.back() = '\n';
  support::endian::write16le(&prefix[kMagic.size() + 2], text.size());
  return prefix + text;
}
