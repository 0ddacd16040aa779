//===- Main.cpp - The program of each tool --------------------------------===//

#include "tc-c/Tools.h"

int main(int argc, char **argv) { return TC_MAIN(argc, argv); }
