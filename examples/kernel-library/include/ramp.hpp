// The library's public face. Its users need to know nothing of rocm_ck.
#pragma once

#include <string>
#include <vector>

namespace ramp {

/// start, start + step, ... computed on the best device here. Throws if there is no kernel for it.
[[gnu::visibility("default")]] std::vector<float> make(float start, float step, int count);

/// Empty if there is a kernel for this target. Otherwise why not, and which package to install.
[[gnu::visibility("default")]] std::string whyNot(const std::string& target);

} // namespace ramp
