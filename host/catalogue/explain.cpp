#include "catalogue/explain.hpp"

#include "base/environment.hpp"
#include "catalogue/nearest.hpp"
#include "catalogue/packages.hpp"
#include "object/kernel_keys.hpp"

#include <algorithm>
#include <set>

namespace rocm_ck::host {
namespace {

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
    explicit Explainer(const Inquiry& inquiry) : in_(inquiry), subject_(inquiry.subject) {
        for (const std::string& path : in_.survey.closed)
            libraries_.insert(PackName::of(path).library);
        for (const FoundPack& found : in_.survey.packs) {
            if (!found.processor.empty())
                libraries_.insert(PackName::of(found.path).library);
            if (found.pack && serves(*found.pack, in_.target, false))
                serving_.push_back(found.pack.get());
        }
    }

    Miss fromObstacle(const Obstacle& obstacle) const {
        const Error& error = obstacle.error;
        if (error.status() != ROCM_CK_DAMAGED_PACK) {
            Miss result = miss(error.status(), "", error.what());
            if (error.status() == ROCM_CK_INVALID_ARGUMENT)
                result.sound_entry = obstacle;
            return result;
        }
        const PackName name = PackName::of(obstacle.pack);
        const std::string package =
            name.processor.empty() ? "" : packageFor(prefixOf(name.library), {name.processor, {}});
        if (!package.empty() && name.library == kOwnLibrary && isInWheel())
            return miss(error.status(), package, error.what(), "; ",
                        pipCommand(name.processor, true));
        return miss(error.status(), package, error.what(), "; ",
                    package.empty() ? "rebuild it" : "reinstall " + package);
    }

    Miss fromAbsence() {
        // With one library and nothing for this GPU, other GPUs' packs have nothing to add.
        if (!serving_.empty() || subject_.name.empty() ||
            std::ranges::any_of(libraries_, [&](const std::string& library) {
                return prefixOf(library) != prefixOf(kOwnLibrary);
            }))
            findHolder();
        const std::string prefix = prefixOf(holder_.value_or(std::string(kOwnLibrary)));
        for (const FoundPack& found : in_.survey.packs)
            if (found.pack && !found.processor.empty() && !serves(*found.pack, in_.target, false) &&
                (!holder_ || prefixOf(PackName::of(found.path).library) == prefix))
                return fromWrongTarget(*found.pack);
        return serving_.empty() ? fromNoPack(prefix) : fromNoKernel(prefix);
    }

private:
    /// A catalog's own prefix is for its own library, not for others that it happens to see.
    std::string prefixOf(std::string_view library) const {
        const std::string_view given = in_.package_prefix;
        if (!in_.finder.name().empty() || library.empty())
            return std::string(given.empty() ? kDefaultPackagePrefix : given);
        const bool given_is_anothers =
            std::ranges::any_of(libraries_, [&](const std::string& other) {
                return other != library && libraries_.contains(library) &&
                       (library == kOwnLibrary || packagePrefixOf(other) == given);
            });
        return given.empty() || given_is_anothers ? packagePrefixOf(library) : std::string(given);
    }

    /// A library that has the kernel for another GPU is the one whose package to name.
    void findHolder() {
        for (const std::string& path : in_.survey.closed)
            try {
                const PackName name = PackName::of(path);
                if (holder_ && name.library != holder_)
                    continue;
                if (const FoundPack found = in_.finder.open(path);
                    found.pack && holdsSubject(*found.pack)) {
                    holder_ = name.library;
                    held_for_.insert(name.processor);
                }
            } catch (const Error& error) {
                logDebug("skipped: ", error.what());
            }
    }

    /// Also takes the operation's words from there, if the request has none.
    bool holdsSubject(const pack::Pack& pack) {
        if (!subject_.name.empty())
            return !pack.findKey(keyOfName(subject_.name)).empty() ||
                   !pack.find(subject_.name).empty();
        for (const pack::KeyRecord& record : pack.findKey(keyOfOperation(subject_.operation_key))) {
            const Descriptor descriptor = Descriptor::parse(record.value);
            if (subject_.operation.find(": ") == std::string::npos)
                subject_.operation = operationOf(in_.families, descriptor);
            if (subject_.fingerprint == 0 || subject_.fingerprint == descriptor.header.fingerprint)
                return true;
        }
        return false;
    }

    Miss fromWrongTarget(const pack::Pack& pack) const {
        const std::string prefix = prefixOf(PackName::of(pack.path()).library);
        return miss(ROCM_CK_WRONG_TARGET, packageFor(prefix, in_.target),
                    howToGetCode(prefix, in_.target), " (", pack.path(), " holds code for ",
                    join(pack.targets(), ", "), ", not for ", in_.target.processor, ")");
    }

    Miss fromNoPack(const std::string& prefix) const {
        std::set<std::string> others;
        for (const std::string& path : in_.survey.closed)
            others.insert(processorOfPackFile(path));
        for (const FoundPack& found : in_.survey.packs)
            if (found.pack)
                others.insert(found.pack->targets().begin(), found.pack->targets().end());
        others.erase("cpu");
        const std::string& processor = in_.target.processor;
        return miss(others.empty() ? ROCM_CK_NO_PACK : ROCM_CK_OTHER_TARGETS,
                    packageFor(prefix, in_.target), howToGetCode(prefix, in_.target),
                    others.empty() ? cat(" (no pack for ", processor, " is installed)")
                                   : cat(" (packs are installed for ", join(others, ", "),
                                         ", but not for ", processor, ")"));
    }

    /// Shipped kernels' names begin with their family.
    bool looksLikeOurs() const {
        const std::string& text = subject_.name.empty() ? subject_.operation : subject_.name;
        return std::ranges::any_of(in_.families, [&](const rocm_ck_family* family) {
            return text.starts_with(family->name);
        });
    }

    bool packageMayHelp(const std::string& prefix) const {
        const bool is_known = holder_ || looksLikeOurs();
        const TargetInfo* info = in_.target.info();
        const bool has_own_package = info != nullptr && info->built_by_default;
        const auto isInstalled = [&](const pack::Pack* pack) {
            return (!is_known || prefixOf(PackName::of(pack->path()).library) == prefix) &&
                   serves(*pack, in_.target, has_own_package);
        };
        return !packageFor(prefix, in_.target).empty() &&
               std::ranges::none_of(serving_, isInstalled);
    }

    Miss fromNoKernel(const std::string& prefix) const {
        const bool may_help = packageMayHelp(prefix);
        std::vector<std::string> searched(serving_.size());
        std::ranges::transform(serving_, searched.begin(), &pack::Pack::path);
        std::string nearest;
        try {
            nearest = nearestKernel(serving_, in_.families, subject_, in_.target);
        } catch (const Error& error) {
            logDebug("skipped: ", error.what());
        }
        return miss(
            ROCM_CK_NO_KERNEL, may_help ? packageFor(prefix, in_.target) : "", "no pack for ",
            in_.target.processor, " has it (searched ", someOf(searched), "); ",
            held_for_.empty() ? "" : cat("it is installed for ", join(held_for_, ", "), "; "),
            nearest, nearest.empty() ? "" : "; ",
            may_help ? howToGetCode(prefix, in_.target) : "build it with rocm_ck_add_kernels()");
    }

    template <class... Pieces>
    Miss miss(rocm_ck_status status, std::string package, const Pieces&... pieces) const {
        return {Error(status, describe(subject_), " on ", in_.target.str(),
                      " is not available: ", pieces...),
                std::move(package)};
    }

    const Inquiry& in_;
    Subject subject_;
    std::set<std::string, std::less<>> libraries_;
    std::vector<const pack::Pack*> serving_;
    std::optional<std::string> holder_;
    std::set<std::string> held_for_;
};

} // namespace

Miss explainMiss(const Inquiry& inquiry, const std::vector<Obstacle>& obstacles) {
    Explainer explainer(inquiry);
    const auto first = std::ranges::min_element(obstacles, {}, [](const Obstacle& obstacle) {
        return std::ranges::find(kByUsefulness, obstacle.error.status());
    });
    return first != obstacles.end() ? explainer.fromObstacle(*first) : explainer.fromAbsence();
}

} // namespace rocm_ck::host
