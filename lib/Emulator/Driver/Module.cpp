//===- Module.cpp - Loading modules and finding their contents ------------===//

#include "Driver/Driver.h"

#include <algorithm>
#include <cstdio>

namespace tc::emulator {

static void *load(Driver &driver, const char *text) {
  driver.streams.checkUnsafeCall();
  for (std::string_view magic :
       {"\177ELF", "\x50\xed\x55\xba", "\xb1\x43\x62\x46"})
    if (std::strncmp(text, &magic.front(), magic.size()) == 0)
      fail(Status::InvalidImage, "the image is a cubin or a fat binary, but "
                                 "the emulator runs PTX text");
  Module module = parseModule(text);
  const Chip &chip = driver.device.chip;
  if (module.target > chip.capability)
    fail(Status::InvalidPtx, "the module is for sm_", module.target,
         ", but the emulated chip is ", chip.name, "; set TC_EMULATOR_CHIP");
  uint64_t bytes = 0;
  for (const Variable &variable : module.variables)
    bytes += std::max<uint64_t>(variable.size, 1);
  if (bytes > driver.memory.freeBytes())
    fail(Status::OutOfMemory, "the module's variables take ", bytes, " bytes");

  void *handle = driver.modules.add({std::move(module)});
  LoadedModule &loaded = driver.modules[handle];
  for (const Variable &variable : loaded.module.variables) {
    uint64_t address =
        driver.memory.allocate(std::max<uint64_t>(variable.size, 1));
    Bytes contents = driver.memory.find(address, variable.size)->at(address);
    contents.fill(0, variable.size);
    std::ranges::copy(variable.initial, contents.data);
    loaded.variableAddresses.push_back(address);
  }
  for (const Kernel &kernel : loaded.module.kernels)
    loaded.functions.push_back(driver.functions.add(
        {&loaded, &kernel, defaultSharedLimit - kernel.staticSharedBytes}));
  return handle;
}

TC_EXPORT Status cuModuleLoadData(void **module, const void *image) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    void *&result = deref(module);
    result = load(driver, &deref(static_cast<const char *>(image)));
  });
}

namespace {

/// A log is two options, a buffer and then its size. The size is passed by
/// value, and is replaced by the length written.
class JitLog {
public:
  enum Option { Info = 3, Errors = 5 };

  JitLog(Option option, unsigned count, const int *options, void **values) {
    for (unsigned i = 0; i < count; ++i) {
      if ((&deref(options))[i] == option)
        buffer = static_cast<char *>((&deref(values))[i]);
      if (options[i] == option + 1)
        size = &deref(values) + i;
    }
  }

  void write(const char *text) const {
    unsigned capacity = size ? reinterpret_cast<uintptr_t>(*size) : 0;
    if (!buffer || !capacity)
      return;
    std::snprintf(buffer, capacity, "%s", text);
    *size = reinterpret_cast<void *>(std::strlen(buffer));
  }

private:
  char *buffer = nullptr;
  void **size = nullptr;
};

} // namespace

TC_EXPORT Status cuModuleLoadDataEx(void **module, const void *image,
                                    unsigned count, int *options,
                                    void **values) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    void *&result = deref(module);
    JitLog(JitLog::Info, count, options, values).write("");
    JitLog errors(JitLog::Errors, count, options, values);
    try {
      result = load(driver, &deref(static_cast<const char *>(image)));
      errors.write("");
    } catch (const Error &error) {
      errors.write(error.what());
      throw;
    }
  });
}

TC_EXPORT Status cuModuleUnload(void *module) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    driver.streams.checkUnsafeCall();
    for (void *function : driver.modules[module].functions)
      driver.functions.remove(function);
    for (uint64_t address : driver.modules[module].variableAddresses)
      driver.memory.free(address);
    driver.modules.remove(module);
  });
}

/// The index of the kernel or the variable called `name`.
template <typename Range>
static size_t findByName(const Range &range, const char *name,
                         const char *kind) {
  std::string_view wanted = &deref(name);
  auto found = std::ranges::find(range, wanted, &Range::value_type::name);
  if (found == range.end())
    fail(Status::NotFound, "the module has no ", kind, " '", wanted, "'");
  return found - range.begin();
}

TC_EXPORT Status cuModuleGetFunction(void **function, void *module,
                                     const char *name) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    const LoadedModule &loaded = driver.modules[module];
    deref(function) =
        loaded.functions[findByName(loaded.module.kernels, name, "kernel")];
  });
}

TC_EXPORT Status cuModuleGetGlobal_v2(uint64_t *address, size_t *size,
                                      void *module, const char *name) {
  return call(__func__, Needs::Context, [&](Driver &driver) {
    const LoadedModule &loaded = driver.modules[module];
    size_t index = findByName(loaded.module.variables, name, "variable");
    if (address)
      *address = loaded.variableAddresses[index];
    if (size)
      *size = loaded.module.variables[index].size;
  });
}

} // namespace tc::emulator
