#include "cli/kernels_on_device.hpp"

#include "base/error.hpp"
#include "base/target_id.hpp"

#include <dlfcn.h>

#include <filesystem>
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

Catalog openCatalog(const std::vector<std::string>& libraries) {
    CatalogOptions options;
    for (const std::string& library : libraries) {
        // A bare name would be looked for among the system's libraries.
        const std::string path = std::filesystem::absolute(library);
        void* opened = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        if (opened == nullptr)
            throw Error(ROCM_CK_IO_ERROR, "cannot load families: ", ::dlerror());
        using List = const rocm_ck_family* const* (*)();
        const auto list = reinterpret_cast<List>(::dlsym(opened, "rocm_ck_exported_families"));
        if (list == nullptr)
            throw Error(ROCM_CK_INVALID_ARGUMENT, library,
                        " exports no families: see ROCM_CK_EXPORT_FAMILIES");
        for (const rocm_ck_family* const* family = list(); *family != nullptr; ++family)
            options.families.push_back(*family);
        options.directories.push_back(std::filesystem::canonical(path).parent_path() / "rocm_ck");
    }
    return Catalog(options);
}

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
