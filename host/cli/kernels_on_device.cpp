#include "cli/kernels_on_device.hpp"

#include "base/target_id.hpp"

#include <set>

namespace rocm_ck::cli {

using namespace host;

namespace {

std::string nameToAskFor(const std::string& pattern) { return pattern.empty() ? "gemm" : pattern; }

std::vector<InstalledKernel> matching(const Catalog& catalog, const std::string& pattern) {
    std::vector<InstalledKernel> kernels = catalog.list().value();
    std::erase_if(kernels, [&](const InstalledKernel& kernel) {
        return kernel.name.empty() || kernel.name.find(pattern) == std::string::npos;
    });
    return kernels;
}

Device bestFor(const Catalog& catalog, const std::string& pattern) {
    Result<Device> best = catalog.bestDevice(nameToAskFor(pattern));
    std::set<std::string> tried;
    for (const InstalledKernel& kernel : matching(catalog, pattern))
        if (!best && tried.insert(kernel.name).second)
            best = catalog.bestDevice(kernel.name);
    return best.value();
}

} // namespace

Device deviceFor(const Catalog& catalog, const std::optional<std::string>& named,
                 const std::string& pattern) {
    const Device device = named ? Device::parse(*named).value() : bestFor(catalog, pattern);
    // This starts the runtime, so that later answers are final.
    device.synchronize().orThrow();
    return device;
}

std::string targetOf(const Catalog& catalog, Device device) {
    return catalog.query(device, nameToAskFor("")).target;
}

std::vector<InstalledKernel> kernelsOn(const Catalog& catalog, Device device,
                                       const std::string& pattern) {
    const TargetId target = TargetId::tryParse(targetOf(catalog, device)).value_or(TargetId{});
    std::vector<InstalledKernel> used;
    std::set<std::string> seen;
    for (InstalledKernel& kernel : matching(catalog, pattern)) {
        const std::optional<TargetId> code = TargetId::tryParse(kernel.code_target);
        if (!code || !fitOf(*code, target).runs())
            continue;
        const Availability answer = catalog.query(device, kernel.name);
        const bool is_used =
            !answer || (answer.pack == kernel.pack && answer.code_target == kernel.code_target);
        if (is_used && seen.insert(kernel.name).second)
            used.push_back(std::move(kernel));
    }
    return used;
}

std::string whyNone(const Catalog& catalog, Device device, const std::string& pattern,
                    const std::string& otherwise) {
    const Availability answer = catalog.query(device, nameToAskFor(pattern));
    return answer ? otherwise : answer.message();
}

} // namespace rocm_ck::cli
