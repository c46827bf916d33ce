// Paths as callers of AMD's C API spell them. Inside they are UTF-8, which on Windows theirs are
// not.
#pragma once

#include <string>

namespace rocm_ck::host {

#ifdef _WIN32
std::string fromCaller(const char* path);
std::string forCaller(const std::string& path);
#else
inline std::string fromCaller(const char* path) { return path; }
inline std::string forCaller(const std::string& path) { return path; }
#endif

} // namespace rocm_ck::host
