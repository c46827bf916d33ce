#include "include/ramp.hpp"

#include "family.hpp"

#include <dlfcn.h>
#include <rocm_ck/host.hpp>
#include <rocm_ck/host_family.hpp>

#include <filesystem>

using namespace rocm_ck;

namespace {

constexpr Request<RampSpec> kAnyRamp = requestLike(RampSpec{});

/// Beside this library, wherever it has been installed or moved.
std::string findPacks() {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(findPacks), &library);
    return std::filesystem::weakly_canonical(library.dli_fname).parent_path() / "rocm_ck";
}

// The name keeps other libraries' packs out of sight. The package is what answers cite.
const Catalog catalog({.name = "ramp",
                       .package = "ramp",
                       .directories = {findPacks()},
                       .families = {&familyOf<RampSpec>()}});

} // namespace

std::vector<float> ramp::make(float start, float step, int count) {
    const Query query(kAnyRamp, RampProblem{count});
    const Device device = catalog.bestDevice(query).value();
    const Kernel kernel = catalog.load(device, query).value();
    std::vector<float> values(count);
    if (values.empty())
        return values;
    const DeviceBuffer out = DeviceBuffer::copyOf(device, values).value();
    kernel
        .launch(Arguments(kAnyRamp)
                    .tensor("out", out.data(), {count}, {1})
                    .scalar("start", start)
                    .scalar("step", step))
        .orThrow();
    out.download(values).orThrow();
    return values;
}

std::string ramp::whyNot(const std::string& target) {
    const Availability answer = catalog.query(target, kAnyRamp);
    return answer ? "" : answer.message();
}
