//===- Registration.h - What the tools know ---------------------*- C++ -*-===//

#ifndef TC_COMPILER_REGISTRATION_H
#define TC_COMPILER_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::tc {

/// Adds our dialects, and the upstream ones that programs and passes use.
void registerDialects(DialectRegistry &registry);

/// Gives a command-line flag to each pass and to `--lower-to-tensorcore`.
void registerPasses();

} // namespace mlir::tc

#endif // TC_COMPILER_REGISTRATION_H
