// What all commands of `rocm-ck` share. Each returns its exit status, or throws what went wrong.
#pragma once

namespace rocm_ck::cli {

inline constexpr int kYes = 0;
inline constexpr int kNo = 1;
inline constexpr int kBadUsage = 2;

} // namespace rocm_ck::cli
