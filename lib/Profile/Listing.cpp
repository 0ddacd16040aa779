//===- Listing.cpp - A kernel's instructions, in PTX or SASS --------------===//

#include "Listing.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::tc;

/// The mnemonics of each kind, in SASS and then in PTX. The rest of PTX goes by
/// its modifiers, and the rest of SASS is integer arithmetic.
static constexpr std::pair<StringRef, StringRef> kKinds[] = {
    {"tensor", "HMMA IMMA DMMA QMMA HGMMA IGMMA QGMMA mma"},
    {"sfu", "MUFU ex2 lg2 sin cos tanh rcp rsqrt sqrt"},
    {"global", "LDG STG LDGSTS LD ST LDL STL ATOM ATOMG RED REDG UTMALDG "
               "UTMASTG UBLKCP"},
    {"shared", "LDS STS LDSM STSM ATOMS SHFL MOVM ldmatrix stmatrix movmatrix "
               "shfl"},
    {"float",
     "FADD FMUL FFMA FMNMX FSET FSETP FSEL FCHK FRND HADD2 HMUL2 HFMA2 "
     "HMNMX2 HSET2 HSETP2 DADD DMUL DFMA DSETP"},
    {"convert", "F2F F2FP F2I F2IP I2F I2FP I2I I2IP cvt"},
    {"move", "MOV UMOV S2R S2UR R2UR CS2R LDC ULDC LDCU PRMT UPRMT P2R R2P mov "
             "prmt cvta"},
    {"sync",
     "BAR SYNCS DEPBAR LDGDEPBAR WARPGROUP WARPSYNC MEMBAR FENCE ERRBAR "
     "CCTL UCGABAR_ARV UCGABAR_WAIT UTMACMDFLUSH ACQBULK PREEXIT "
     "USETMAXREG bar barrier mbarrier fence membar griddepcontrol "
     "setmaxnreg"},
    {"control", "BRA BRX EXIT CALL RET BSSY BSYNC BREAK NOP YIELD ELECT VOTE "
                "VOTEU bra brx ret exit elect vote"}};

StringRef Instruction::getKind() const {
  static const llvm::StringMap<StringRef> kinds = [] {
    llvm::StringMap<StringRef> map;
    for (auto [kind, mnemonics] : kKinds)
      for (StringRef mnemonic : llvm::split(mnemonics, ' '))
        map[mnemonic] = kind;
    return map;
  }();
  StringRef name = opcode, mnemonic = getMnemonic();
  if (name.starts_with("IMAD.MOV") || name.starts_with("ld.param"))
    return "move";
  if (auto known = kinds.find(mnemonic); known != kinds.end())
    return known->second;
  if (mnemonic == "wgmma")
    return name.contains("mma_async") ? "tensor" : "sync";
  if (mnemonic == "cp")
    return name.contains(".global") ? "global" : "sync";
  if (llvm::is_contained({"ld", "ldu", "st", "atom", "red"}, mnemonic))
    return name.contains(".shared") ? "shared" : "global";
  bool isFloat = name.contains(".f16") || name.contains(".bf16") ||
                 name.contains(".f32") || name.contains(".f64");
  return !isFloat ? "integer" : mnemonic == "div" ? "sfu" : "float";
}

bool Instruction::isPoll() const {
  StringRef name = opcode;
  return name.starts_with("SYNCS.PHASECHK") ||
         name.starts_with("mbarrier.try_wait") ||
         name.starts_with("mbarrier.test_wait");
}

Mix tc::getMix(const Listing &listing, const Visits &visits) {
  Mix mix;
  for (auto [instruction, count] : llvm::zip_equal(listing, visits))
    if (count > 0)
      mix[instruction.getKind()] += count;
  return mix;
}

double tc::getTotal(const Mix &mix) {
  double total = 0;
  for (auto [kind, count] : mix)
    total += count;
  return total;
}

/// The first and the last index of each loop that ran, shortest first. A wait
/// for an mbarrier does not count as a loop.
static std::vector<std::pair<size_t, size_t>> findRanges(const Listing &listing,
                                                         const Visits &visits) {
  constexpr size_t kLongestWait = 4;
  std::map<size_t, size_t> ends;
  for (auto [index, instruction] : llvm::enumerate(listing)) {
    size_t first = instruction.target.value_or(SIZE_MAX);
    if (first <= index && visits[index] > 0 && visits[first] > 0 &&
        !(listing[first].isPoll() && index - first < kLongestWait))
      ends[first] = index;
  }
  std::vector<std::pair<size_t, size_t>> ranges(ends.begin(), ends.end());
  llvm::sort(ranges, [](auto a, auto b) {
    return std::pair(a.second - a.first, a) < std::pair(b.second - b.first, b);
  });
  return ranges;
}

std::vector<Loop> tc::findLoops(const Listing &listing, const Visits &visits) {
  std::vector<Loop> loops;
  Visits unclaimed = visits;
  for (auto [first, last] : findRanges(listing, visits)) {
    Loop loop;
    std::tie(loop.firstLine, loop.lastLine) =
        std::minmax(listing[first].line, listing[last].line);
    Visits own;
    for (size_t i = first; i <= last; ++i) {
      StringRef kind = listing[i].getKind();
      if (double count = std::exchange(unclaimed[i], 0); count > 0) {
        loop.mix[kind] += count;
        own.push_back(count);
      }
      // ptxas moves arithmetic into loops, with the lines that it came from.
      if (llvm::is_contained({"tensor", "global", "shared", "sync"}, kind)) {
        loop.firstLine = std::min(loop.firstLine, listing[i].line);
        loop.lastLine = std::max(loop.lastLine, listing[i].line);
      }
    }
    if (own.empty())
      continue;
    llvm::sort(own);
    loop.iterations = own[own.size() / 2];
    loops.push_back(std::move(loop));
  }
  llvm::sort(loops, [](const Loop &a, const Loop &b) {
    return std::pair(getTotal(a.mix), b.firstLine) >
           std::pair(getTotal(b.mix), a.firstLine);
  });
  return loops;
}
