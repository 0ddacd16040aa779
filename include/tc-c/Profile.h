//===- Profile.h - Lower bounds for any PTX that was emulated -----*- C -*-===//

#ifndef TC_C_PROFILE_H
#define TC_C_PROFILE_H

#ifdef __cplusplus
extern "C" {
#endif

/// Adds what `tc-run --profile --stats` gives to each launch of `statistics`,
/// for the card of `chip`. They are the JSON of `tcEmulatorStats`, for launches
/// of kernels in `ptx` that ran with TC_EMULATOR_PROFILE set.
///
/// Returns JSON, which lasts until this thread's next call, or null on failure.
const char *tcProfile(const char *statistics, const char *ptx,
                      const char *chip);

#ifdef __cplusplus
} // extern "C"
#endif

#endif // TC_C_PROFILE_H
