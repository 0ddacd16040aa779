//===- CompareTest.cpp - Comparing results --------------------------------===//

#include "tc/Runner/Compare.h"

#include "mlir/IR/Builders.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::tc;

TEST(Compare, AddsUpWhatSeveralThreadsFind) {
  constexpr int64_t kSize = 1000003;
  MLIRContext context;
  auto type = RankedTensorType::get({kSize}, Builder(&context).getF32Type());
  Tensor actual = cantFail(Tensor::create(type)),
         wanted = cantFail(Tensor::create(type));
  for (int64_t index : llvm::seq(kSize)) {
    actual.set(index, 2);
    wanted.set(index, 2);
  }
  // The first of two equal errors is the worst.
  actual.set(5, 3);
  actual.set(kSize / 2, 9);
  actual.set(kSize - 1, 9);
  Comparison comparison = compare(actual, ReferenceTensor(wanted));
  EXPECT_EQ(comparison.mismatches, 3);
  EXPECT_EQ(comparison.worst, kSize / 2);
  EXPECT_EQ(rootMeanSquare(ReferenceTensor(wanted)), 2);
}
