//===- Header.h - The C header of an object ---------------------*- C++ -*-===//

#ifndef TC_TOOLS_TCCOMPILE_HEADER_H
#define TC_TOOLS_TCCOMPILE_HEADER_H

#include "tc-c/Program.h"

#include "llvm/Support/Error.h"

namespace mlir::tc {

/// `name`, with an underscore for each character that C does not allow.
std::string toIdentifier(llvm::StringRef name);

/// Fails unless C and C++ programs can declare and link `symbol`.
llvm::Error checkSymbol(llvm::StringRef symbol);

std::string getHeader(llvm::StringRef symbol, llvm::StringRef function,
                      const TcProgram &program);

} // namespace mlir::tc

#endif // TC_TOOLS_TCCOMPILE_HEADER_H
