// Holds the GPUs against the installed packs and tuning tables.
#include "catalogue/pack_finder.hpp"
#include "cli/doctor_gpus.hpp"
#include "cli/machine_commands.hpp"
#include "cli/pack_commands.hpp"
#include "cli/split_commands.hpp"
#include "object/kernel_keys.hpp"
#include "object/runtime_versions.hpp"

#include <rocm_ck/host.hpp>

#include <algorithm>
#include <cerrno>
#include <set>

namespace rocm_ck::cli {

using namespace host;

namespace {

constexpr int kCodeObjectOfOurKernels = 5;

bool isOurs(const std::string& pack) { return PackName::of(pack).library == kOwnLibrary; }

/// For a file that could not be read, and so may well be sound.
std::string accessFix(const std::string& path, int error) {
    if (error == EACCES)
        return cat("sudo chmod a+rX ", shellWord(path), "   # and the directories above it");
    if (error == EMFILE)
        return "ulimit -n hard";
    return cat("ls -ld ", shellWord(path), "   # and look at its file system");
}

std::string fixForPack(const FoundPack& found, const Error& error, int error_number) {
    if (error.status() == ROCM_CK_PACK_TOO_NEW)
        return (isInWheel() ? "pip install --upgrade rocm-ck"
                            : packageCommand(usesApt() ? "install" : "upgrade", "rocm-ck")) +
               "   # a later release";
    if (error.status() != ROCM_CK_DAMAGED_PACK)
        return accessFix(found.path, error_number);
    if (found.pack && found.pack->file().changedSinceOpened())
        return "rocm-ck doctor   # again: the file was being written";
    const std::string package = packageFor(kDefaultPackagePrefix, {found.processor, {}});
    if (!isOurs(found.path) || package.empty())
        return cat("rm ", shellWord(found.path), "   # then install it again");
    return isInWheel() ? pipCommand(found.processor, true) : packageCommand("reinstall", package);
}

class Doctor {
public:
    int run() {
        std::vector<ExaminedDevice> devices = examineGpus(findings_);
        if (devices.empty())
            devices.push_back({"cpu", {"cpu", {}}});
        const Survey survey = finder_.survey(nullptr);
        for (const FoundPack& found : survey.packs)
            examinePack(found);
        for (const std::string& path : survey.tuning_files)
            examineTable(path);
        for (const ExaminedDevice& device : devices)
            examineCode(device);
        return findings_.conclude();
    }

private:
    void examinePack(const FoundPack& found) {
        const auto report = [&](const Error& error, int error_number) {
            findings_.problem(error.what(), fixForPack(found, error, error_number));
            if (error.status() != ROCM_CK_DAMAGED_PACK)
                unread_.insert(found.processor);
        };
        if (found.failure) {
            report(*found.failure, found.error_number);
            return;
        }
        try {
            verifyPack(found.path);
            sound_packs_.push_back(found.pack);
        } catch (const SystemError& error) {
            report(error, error.number());
        } catch (const Error& error) {
            report(error, 0);
        }
    }

    bool isInstalled(const Timing& timing) const {
        for (const auto& pack : sound_packs_)
            for (const pack::KeyRecord& record :
                 pack->findKey(keyOfOperation(timing.operation_key)))
                if (Descriptor::parse(record.value).header.fingerprint == timing.fingerprint)
                    return true;
        return false;
    }

    void examineTable(const std::string& path) {
        const std::string tuneAgain = "rocm-ck tune -o " + shellWord(path);
        try {
            const std::vector<Timing> timings = readTuningFile(path);
            if (std::ranges::none_of(timings,
                                     [&](const Timing& each) { return isInstalled(each); }))
                Findings::note(cat("a tuning table is ignored: ", path,
                                   " has no time for any installed kernel"),
                               tuneAgain);
        } catch (const SystemError& error) {
            findings_.problem(cat("a tuning table is ignored: ", error.what()),
                              accessFix(path, error.number()));
        } catch (const Error& error) {
            findings_.problem(cat("a tuning table is ignored: ", error.what()),
                              tuneAgain + "   # or correct it");
        }
    }

    /// A pack's NVIDIA objects come from one assembler, so the first speaks for all.
    static int oldestRuntimeOf(const pack::Pack& pack, const TargetId& code) {
        if (code.isNvidia())
            for (const pack::Entry& entry : pack.entries())
                try {
                    if (entry.target == code.processor)
                        return inspectCodeObject(pack.read(entry).view()).version;
                } catch (const Malformed&) {
                    return 0; // not a single code object, as in the packs of split binaries
                }
        return oldestRuntimeFor(code, kCodeObjectOfOurKernels);
    }

    void examineCode(const ExaminedDevice& device) {
        const TargetId& target = device.target;
        const std::string subject =
            device.name == "cpu" ? device.name : cat(device.name, " (", target.str(), ")");
        if (target.isNvidia() && target.info() == nullptr) {
            findings_.problem(subject +
                                  " is not supported: of NVIDIA's GPUs, only sm_80 to sm_90 are",
                              "export CUDA_VISIBLE_DEVICES=   # or list only the other GPUs");
            return;
        }
        std::set<std::string> usable;
        std::set<std::string> others;
        std::set<int> needed;
        for (const auto& pack : sound_packs_)
            for (const std::string& name : pack->targets()) {
                const TargetId code = TargetId::tryParse(name).value_or(TargetId{name, {}});
                if (!fitOf(code, target).runs())
                    others.insert(name);
                else if (const int oldest =
                             device.runtime_version != 0 ? oldestRuntimeOf(*pack, code) : 0;
                         device.runtime_version < oldest)
                    needed.insert(oldest);
                else
                    usable.insert(pack->path());
            }
        const bool may_be_unread = unread_.contains("") || unread_.contains(target.processor) ||
                                   unread_.contains(std::string(target.generic()));
        if (!usable.empty())
            Findings::fine(cat(subject, " is served by ", someOf(usable)));
        if (!needed.empty() && std::ranges::none_of(usable, isOurs))
            findings_.problem(
                cat(subject, ": runtime too old: its code needs ",
                    runtimeName(target, *needed.begin()), ", but this is ",
                    runtimeName(target, device.runtime_version)),
                cat(buildCommand(target), target.isNvidia()
                                              ? "   # with an older ptxas; or upgrade the driver"
                                              : "   # or upgrade HIP"));
        else if (usable.empty() && !may_be_unread)
            findings_.problem(cat(subject, " has no pack in ", join(finder_.directories(), ", "),
                                  others.empty() ? "" : "; there is code only for ",
                                  join(others, ", ")),
                              commandToGetCode(target));
        else if (std::ranges::none_of(usable, isOurs) && !may_be_unread)
            Findings::note(subject + " has other libraries' kernels, but not rocm_ck's own",
                           commandToGetCode(target));
        if (target.processor == "gfx1250")
            Findings::note(subject + " is experimental if its kernels were built with clang 22 or "
                                     "older, which lacks later hazard and entry-point workarounds",
                           buildCommand(target) + "   # with a later clang");
    }

    Findings findings_;
    PackFinder finder_{Catalog().directories().value(), ""};
    std::vector<std::shared_ptr<pack::Pack>> sound_packs_;
    std::set<std::string> unread_; ///< processors whose packs could not be judged; "" may be any
};

} // namespace

int runDoctor(const MachineCall& call) {
    return call.paths.empty() ? Doctor().run() : runSplitDoctor(call.paths);
}

} // namespace rocm_ck::cli
