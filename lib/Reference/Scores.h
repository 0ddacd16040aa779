//===- Scores.h - The scores of attention -----------------------*- C++ -*-===//
//
// What the forward and the backward op share: the way from Q and K to masked
// scores. The query heads of one KV head count as one matrix, so a head here is
// a batch and a KV head, and its rows are the queries of each query head in
// turn.
//
//===----------------------------------------------------------------------===//

#ifndef TC_LIB_REFERENCE_SCORES_H
#define TC_LIB_REFERENCE_SCORES_H

#include "Interpreter.h"

namespace mlir::tc::reference {

/// Cuts `count` rows into spans whose scores, at `columns` to a row, take
/// little memory.
SmallVector<Span> cutRows(int64_t count, int64_t columns);

/// In row-major order.
struct Matrix {
  Matrix(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), elements(rows * columns) {}

  MutableArrayRef<Real> operator[](int64_t row) {
    return MutableArrayRef(elements).slice(row * columns, columns);
  }
  Matrix transposed() const;

  int64_t rows, columns;
  std::vector<Real> elements;
};

/// `x`, with each end moved outward by `ulps` of f32.
Real allowUlps(Real x, double ulps);
/// The product, before any rounding.
Real times(Real x, Real y);

class Scores {
public:
  /// Fails unless the operands' sizes fit together.
  static FailureOr<Scores> create(AttentionOp op, Frame &frame);
  static FailureOr<Scores> create(AttentionBackwardOp op, Frame &frame);

  int64_t countHeads() const { return query.getShape()[0] * kvHeads; }
  int64_t countRows() const { return members * queries; }
  int64_t countKeys(int64_t head) const;
  /// Whether no length or page number is in doubt.
  bool isCertain() const;
  /// Whether a bias of any size may be added to a score.
  bool hasBias() const;

  /// Some rows of a tensor that is laid out like Q, or like K.
  ReferenceTensor readRows(const ReferenceTensor &tensor, int64_t head,
                           Span rows) const;
  ReferenceTensor readKeys(const ReferenceTensor &tensor, int64_t head,
                           Span keys) const;
  /// `left` times the transpose of `right`, as a kernel's f32 sums.
  Matrix multiplyRows(const ReferenceTensor &left,
                      const ReferenceTensor &right) const;

  /// The masked scores. If `slopes` is given, it gets their derivatives for the
  /// scaled scores.
  FailureOr<Matrix> compute(int64_t head, Span rows, Span keys,
                            Matrix *slopes = nullptr) const;

  Operation *op;
  Frame &frame;
  bool tf32;
  ReferenceTensor query, key, value;
  double scale;

private:
  template <typename OpT>
  Scores(OpT op, Frame &frame);

  LogicalResult checkSizes() const;
  /// The batch, the query head, the row and the column of a score.
  using Position = std::array<int64_t, 4>;
  void forEachPosition(int64_t head, Span rows, Span keys,
                       function_ref<void(const Position &)> visit) const;
  LogicalResult rewrite(int64_t head, Span rows, Span keys, Matrix &scores,
                        Matrix *slopes) const;
  void hide(int64_t head, Span rows, Span keys, Matrix &scores) const;

  std::optional<ReferenceTensor> mask, lengths, pages;
  std::optional<double> softcap;
  Region &function;
  int64_t kvHeads, members, queries;
  bool isLowerRight;
  /// The columns that are kept on each side of the diagonal.
  int64_t before = INT64_MAX, after = INT64_MAX;
};

/// Runs a score function on `arguments`, and gives its result. Each of `slopes`
/// is multiplied by the derivative of that result for the first argument.
FailureOr<ReferenceTensor> runWithSlopes(Block &body, Frame &frame,
                                         ReferenceTensors arguments,
                                         MutableArrayRef<Real> slopes);

} // namespace mlir::tc::reference

#endif // TC_LIB_REFERENCE_SCORES_H
