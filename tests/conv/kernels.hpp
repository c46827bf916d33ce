// The kernels that these tests run one by one.
#pragma once

#include "../operations/arrays.hpp"
#include "random_trials.hpp"

namespace rocm_ck::test {

/// Those for cpu whose names begin so. With this folder's packs, that includes bulk kernels.
inline std::vector<InstalledKernel> kernelsNamed(std::string_view prefix) {
    std::vector<InstalledKernel> kernels = catalog().list().value();
    std::erase_if(kernels, [&](const InstalledKernel& kernel) {
        return kernel.code_target != "cpu" || !kernel.name.starts_with(prefix);
    });
    EXPECT_FALSE(kernels.empty()) << prefix;
    return kernels;
}

inline bool isNamed(const InstalledKernel& kernel, std::string_view part) {
    return kernel.name.find(part) != std::string::npos;
}

/// Whether the kernel takes the trial. If so, it must be right.
template <class Trial>
bool expectRight(const InstalledKernel& kernel, const Trial& trial) {
    const auto difference = runTrial(catalog(), Device::cpu(), kernel, trial);
    EXPECT_EQ(difference.value_or(""), "") << kernel.name << " " << trial.str();
    return difference.has_value();
}

} // namespace rocm_ck::test
