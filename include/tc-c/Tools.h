//===- Tools.h - The main function of each tool -------------------*- C -*-===//
//
// The tools live in libtc.so, so that a release holds one copy of LLVM. Each
// program in bin/ only calls one of these.
//
//===----------------------------------------------------------------------===//

#ifndef TC_C_TOOLS_H
#define TC_C_TOOLS_H

#ifdef __cplusplus
extern "C" {
#endif

int tcCompileMain(int argc, char **argv);
int tcLspServerMain(int argc, char **argv);
int tcOptMain(int argc, char **argv);
int tcRunMain(int argc, char **argv);

/// Runs one command line of tc-run in the caller's process, so that many can
/// share a CUDA context. Only one thread at a time may call it.
int tcRunCommand(int argc, char **argv);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_TOOLS_H
