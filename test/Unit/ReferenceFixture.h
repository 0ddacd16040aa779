//===- ReferenceFixture.h - Runs the reference on a text --------*- C++ -*-===//

#ifndef TEST_UNIT_REFERENCEFIXTURE_H
#define TEST_UNIT_REFERENCEFIXTURE_H

#include "tc/Compiler/Source.h"
#include "tc/Reference/Reference.h"
#include "tc/Runner/Compare.h"
#include "tc/Runner/TensorIO.h"

#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

namespace mlir::tc {

class ReferenceFixture : public testing::Test {
protected:
  using Values = std::vector<Number>;
  using Complex = std::complex<double>;
  using Complexes = std::vector<Complex>;

  /// Parses `text` and gives it `inputs`, or random arguments.
  void load(const std::string &text, ArrayRef<StringRef> inputs = {}) {
    arguments.clear();
    source = cantFail(Source::parse(text, "test"));
    function = cantFail(source->selectFunction(""));
    std::mt19937_64 generator(text.size());
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
      arguments.push_back(cantFail(inputs.empty()
                                       ? Tensor::create(getTensorType(type))
                                       : readTensor(inputs[index], type)));
      if (inputs.empty())
        fillRandomly(arguments.back(), Distribution::Normal, generator);
    }
  }

  ReferenceTensor evaluate(size_t result = 0) {
    return computeReference(function, arguments).value().results[result];
  }

  Values values(size_t result = 0) {
    return list(result, [](auto x) -> Number { return x.value; });
  }

  Complexes complexValues(size_t result = 0) {
    ReferenceTensor tensor = evaluate(result);
    Complexes all;
    for (int64_t i = 0; i < tensor.size(); ++i)
      all.push_back(tensor[i].complex.getValue());
    return all;
  }

  /// How long each element's interval is.
  Values widths(size_t result = 0) {
    return list(result, [](auto x) -> Number { return x.high - x.low; });
  }

  /// The text of the reference's error.
  std::string refusal() {
    std::string message = toString(source->diagnose([&]() -> LogicalResult {
      return computeReference(function, arguments);
    }));
    return StringRef(message).split("error: ").second.split('\n').first.str();
  }

  std::unique_ptr<Source> source;
  func::FuncOp function;
  std::vector<Tensor> arguments;

private:
  Values list(size_t result, auto part) {
    ReferenceTensor tensor = evaluate(result);
    Values all;
    for (int64_t i = 0; i < tensor.size(); ++i)
      all.push_back(tensor.getFormat().isInteger() ? part(tensor[i].integer)
                                                   : part(tensor[i].real));
    return all;
  }
};

} // namespace mlir::tc

#endif // TEST_UNIT_REFERENCEFIXTURE_H
