#include "catalogue/explain.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr int kHipMajor = 10'000'000;
constexpr int kHipMinor = 100'000;

/// Damage comes first: what was damaged may have been exactly what was wanted.
constexpr std::array kByUsefulness = {ROCM_CK_DAMAGED_PACK,    ROCM_CK_INVALID_CODE_OBJECT,
                                      ROCM_CK_IO_ERROR,        ROCM_CK_UNSUPPORTED_PROBLEM,
                                      ROCM_CK_RUNTIME_TOO_OLD, ROCM_CK_PACK_TOO_NEW,
                                      ROCM_CK_KERNEL_TOO_NEW,  ROCM_CK_FEATURE_MISMATCH};

bool serves(const pack::Pack& pack, const TargetId& device, bool natively) {
    return std::ranges::any_of(pack.targets(), [&](const std::string& target) {
        const std::optional<TargetId> code = TargetId::tryParse(target);
        const Fit fit = code ? fitOf(*code, device) : Fit{};
        return fit.kind != Fit::Kind::OtherProcessor && !(natively && fit.generic);
    });
}

class Explainer {
public:
    Explainer(const Survey& survey, const Destination& destination, const Subject& subject,
              std::string_view prefix)
        : survey_(survey), target_(destination.target), subject_(subject), prefix_(prefix) {}

    Miss fromObstacle(const Error& error) const {
        if (error.status() != ROCM_CK_DAMAGED_PACK)
            return miss(error.status(), "", error.what());
        const std::string package = packageFor(prefix_, target_);
        return miss(error.status(), package, error.what(), "; ",
                    package.empty() ? "rebuild it" : "reinstall " + package);
    }

    Miss fromAbsence() const {
        const std::string package = packageFor(prefix_, target_);
        const std::string remedy = howToGetCode(prefix_, target_);
        std::set<std::string> others = survey_.other_targets;
        std::vector<std::string> serving;
        bool served_natively = false;
        for (const ShelvedPack& shelved : survey_.packs) {
            if (!shelved.pack)
                continue;
            if (serves(*shelved.pack, target_, false))
                serving.push_back(shelved.path);
            else if (!shelved.processor.empty())
                return miss(ROCM_CK_WRONG_TARGET, package, remedy, " (", shelved.path,
                            " holds code for ", join(shelved.pack->targets(), ", "), ", not for ",
                            target_.processor, ")");
            else
                others.insert(shelved.pack->targets().begin(), shelved.pack->targets().end());
            served_natively = served_natively || serves(*shelved.pack, target_, true);
        }
        if (!serving.empty()) {
            const TargetInfo* info = target_.info();
            const bool own_package_may_help =
                !served_natively && info != nullptr && info->built_by_default;
            return miss(ROCM_CK_NO_KERNEL, own_package_may_help ? package : "", "no pack for ",
                        target_.processor, " has it (searched ", join(serving, ", "), "); ",
                        own_package_may_help ? remedy : "build it with rocm_ck_add_kernels()");
        }
        others.erase("cpu");
        if (others.empty())
            return miss(ROCM_CK_NO_PACK, package, remedy, " (no pack for ", target_.processor,
                        " is installed)");
        return miss(ROCM_CK_OTHER_TARGETS, package, remedy, " (packs are installed for ",
                    join(others, ", "), ", but not for ", target_.processor, ")");
    }

private:
    template <class... Pieces>
    Miss miss(rocm_ck_status status, std::string package, const Pieces&... pieces) const {
        return {
            Error(status, subject_.str(), " on ", target_.str(), " is not available: ", pieces...),
            std::move(package)};
    }

    const Survey& survey_;
    const TargetId& target_;
    const Subject& subject_;
    std::string_view prefix_;
};

} // namespace

std::string packageFor(std::string_view prefix, const TargetId& target) {
    const TargetInfo* own = target.info();
    const TargetInfo* generic = TargetId{std::string(target.generic()), {}}.info();
    const bool exists = (own != nullptr && own->built_by_default) ||
                        (generic != nullptr && generic->built_by_default);
    // Debian allows no underscore in a package's name.
    std::string processor = target.processor;
    std::ranges::replace(processor, '_', '-');
    return exists ? cat(prefix, "-", processor) : "";
}

std::string howToGetCode(std::string_view prefix, const TargetId& target) {
    const std::string package = packageFor(prefix, target);
    if (package.empty() && target.isNvidia() && target.info() == nullptr)
        return "of NVIDIA's GPUs only sm_90 is supported, so name the device cpu, or set "
               "CUDA_VISIBLE_DEVICES to nothing";
    if (package.empty())
        return cat("no package serves it, so build with ROCM_CK_TARGETS=", target.processor);
    if (target.info()->built_by_default)
        return cat("install ", package);
    return cat("install ", package, ", which ", prefix, "-", target.generic(), " provides");
}

int oldestHipFor(const TargetId& code, int object_version) {
    if (code.processor.ends_with("-generic"))
        return 6 * kHipMajor + 4 * kHipMinor;
    if (object_version >= 6)
        return 6 * kHipMajor + 3 * kHipMinor;
    return object_version == 5 ? 5 * kHipMajor + 2 * kHipMinor : 0;
}

std::string hipVersionName(int version) {
    return cat(version / kHipMajor, ".", version % kHipMajor / kHipMinor);
}

std::string cudaVersionName(int version) {
    return cat(version / kCudaMajor, ".", version % kCudaMajor / kCudaMinor);
}

Miss explainMiss(const Survey& survey, const Destination& destination, const Subject& subject,
                 const std::vector<Error>& obstacles, std::string_view package_prefix) {
    const Explainer explainer(survey, destination, subject, package_prefix);
    for (const rocm_ck_status status : kByUsefulness)
        if (const auto found = std::ranges::find(obstacles, status, &Error::status);
            found != obstacles.end())
            return explainer.fromObstacle(*found);
    return explainer.fromAbsence();
}

} // namespace rocm_ck::host
