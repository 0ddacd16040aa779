//===- TuningRecords.cpp - Schedules that won on a card -------------------===//

#include "tc/Compiler/TuningRecords.h"

#include "UserFiles.h"
#include "tc/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/SHA256.h"

using namespace mlir;
using namespace mlir::tc;
namespace fs = llvm::sys::fs;
namespace json = llvm::json;

static constexpr int64_t kVersion = 1;
static constexpr size_t kNameLength = 16;

/// Records cost minutes of a GPU, so they do not live in the cache.
static std::string findRoot() {
  if (std::optional<std::string> chosen =
          llvm::sys::Process::GetEnv("TC_TUNING_DIR"))
    return *chosen;
  std::string data = findUserFolder("XDG_DATA_HOME", ".local/share");
  return data.empty() ? data : data + "/tuning";
}

TuningRecords::TuningRecords(const tcrt::Device &device, const Chip &chip)
    : device(device), chip(chip) {
  std::string root = findRoot(), card = device.name;
  if (root.empty() || device.isEmulator())
    return;
  std::ranges::replace_if(card, [](char c) { return !llvm::isAlnum(c); }, '-');
  folder = llvm::formatv("{0}/{1}-{2}-{3}", root, card, device.multiprocessors,
                         chip.name);
}

bool TuningRecords::exist() const {
  return !folder.empty() && fs::is_directory(folder);
}

std::string TuningRecords::getPath(StringRef problem) const {
  std::string digest =
      llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(problem)),
                  /*LowerCase=*/true);
  return folder + "/" + digest.substr(0, kNameLength) + ".json";
}

static llvm::Expected<json::Object> readFields(StringRef path) {
  llvm::ErrorOr<std::string> text = readUserFile(path);
  if (!text)
    return makeError("it cannot be read ({0})", text.getError().message());
  // The parser recurses, and a record has no nesting.
  constexpr int kMostBrackets = 256;
  if (llvm::count_if(*text, [](char c) { return c == '[' || c == '{'; }) >
      kMostBrackets)
    return makeError("it is damaged (too many brackets)");
  llvm::Expected<json::Value> value = json::parse(*text);
  if (!value)
    return makeError("it is damaged ({0})", toString(value.takeError()));
  json::Object *fields = value->getAsObject();
  if (!fields || fields->getInteger("version").value_or(0) < 1)
    return makeError("it is damaged (no version)");
  return std::move(*fields);
}

static llvm::Error checkVersion(const json::Object &fields) {
  int64_t version = *fields.getInteger("version");
  if (version <= kVersion)
    return llvm::Error::success();
  return makeError("it has version {0}, and this TC knows only up to {1}",
                   version, kVersion);
}

static llvm::Expected<std::string> readSchedule(StringRef path,
                                                StringRef problem) {
  llvm::Expected<json::Object> fields = readFields(path);
  if (!fields)
    return fields.takeError();
  if (llvm::Error error = checkVersion(*fields))
    return error;
  std::optional<StringRef> schedule = fields->getString("schedule");
  if (!schedule || fields->getString("problem") != problem)
    return makeError("it is damaged (no schedule for this problem)");
  return schedule->str();
}

/// Whether `problem` is a Fourier transform of 16-bit data.
static bool isNarrowFft(StringRef problem) {
  return problem.contains("; tf32") && problem.contains(" dft(");
}

/// The operands of `problem`, and its epilogue's ops in a fixed order, with
/// each `fma` taken apart and without the scales of a narrow transform.
static SmallVector<StringRef> listWords(StringRef problem) {
  auto [operands, epilogue] = problem.rsplit("; ");
  SmallVector<StringRef> words;
  for (StringRef op : llvm::split(epilogue, ' '))
    if (op == "fma")
      words.append({"mulf", "addf"});
    else
      words.push_back(op);
  if (isNarrowFft(problem))
    llvm::erase(words, "mulf");
  llvm::sort(words);
  words.push_back(operands);
  return words;
}

/// The first release wrote an epilogue's FMA as `mulf` and `addf`. It scaled a
/// narrow transform in other places, and did not say whether that may keep f16
/// between its stages: a schedule for one that may not suits both. This gives a
/// recorded problem that differs from `problem` only in those, or else the
/// same.
static std::string findSpelling(StringRef folder, StringRef problem) {
  if (!problem.contains(" fma") && !isNarrowFft(problem))
    return problem.str();
  std::string unmarked = llvm::join(llvm::split(problem, ", half"), "");
  SmallVector<StringRef> wanted = listWords(unmarked);
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error))
    if (auto fields = llvm::expectedToOptional(readFields(file->path())))
      if (std::optional<StringRef> recorded = fields->getString("problem");
          recorded && listWords(*recorded) == wanted)
        return recorded->str();
  return problem.str();
}

llvm::Expected<std::optional<std::string>>
TuningRecords::find(StringRef problem) const {
  if (folder.empty())
    return std::nullopt;
  std::string spelling = fs::exists(getPath(problem))
                             ? problem.str()
                             : findSpelling(folder, problem);
  std::string path = getPath(spelling);
  if (!fs::exists(path))
    return std::nullopt;
  return withContext("ignoring the tuning record '" + path + "'",
                     readSchedule(path, spelling));
}

llvm::Error TuningRecords::checkWritable(StringRef problem) const {
  if (folder.empty())
    return makeError("there is no folder for tuning records; name one in "
                     "TC_TUNING_DIR");
  std::error_code error = fs::create_directories(folder);
  if (!error)
    error = fs::access(folder, fs::AccessMode::Write);
  if (error)
    return makeError("cannot write tuning records to '{0}': {1}; name another "
                     "folder in TC_TUNING_DIR",
                     folder, error.message());
  std::string path = getPath(problem);
  std::optional<json::Object> old = llvm::expectedToOptional(readFields(path));
  if (!old)
    return llvm::Error::success();
  return withContext("will not replace the tuning record '" + path + "'",
                     checkVersion(*old));
}

llvm::Error TuningRecords::store(const TuningRecord &record) const {
  if (llvm::Error error = checkWritable(record.problem))
    return error;
  std::string text, path = getPath(record.problem);
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  auto time = [&](StringRef name, double microseconds) {
    out.attributeBegin(name);
    out.rawValue(llvm::formatv("{0:F2}", microseconds).str());
    out.attributeEnd();
  };
  out.object([&] {
    out.attribute("version", kVersion);
    out.attribute("card", json::fixUTF8(device.name));
    out.attribute("multiprocessors", device.multiprocessors);
    out.attribute("chip", chip.name);
    out.attribute("driver", device.driver.version);
    out.attribute("problem", record.problem);
    out.attribute("schedule", record.schedule);
    time("microseconds", record.microseconds);
    time("untuned_microseconds", record.untunedMicroseconds);
  });
  return withContext("cannot write '" + path + "'",
                     llvm::errorCodeToError(writeUserFile(path, {text, "\n"})));
}
