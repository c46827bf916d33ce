// Holds the GPUs against the driver, the runtime and the installed packs.
#include "backend/backend.hpp"
#include "backend/kfd.hpp"
#include "backend/nvidia_gpus.hpp"
#include "base/environment.hpp"
#include "catalogue/explain.hpp"
#include "catalogue/shelf.hpp"
#include "cli/machine_commands.hpp"
#include "cli/output.hpp"
#include "cli/pack_commands.hpp"

#include <rocm_ck/host.hpp>

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace rocm_ck::cli {

using namespace host;

namespace {

constexpr int kCodeObjectOfOurKernels = 5;

class Doctor {
public:
    int run() {
        examineDriver();
        examineEnvironment();
        examineRuntime();
        examineNvidiaDriver();
        examineCuda();
        examinePackFiles();
        for (std::size_t i = 0; i < gpus_.size(); ++i)
            examineCode(cat("hip:", i), gpus_[i]);
        for (std::size_t i = 0; i < nvidia_gpus_.size(); ++i)
            examineCode(cat("cuda:", i), nvidia_gpus_[i]);
        if (gpus_.empty() && nvidia_gpus_.empty())
            examineCode("cpu", TargetId{"cpu", {}});
        printLine(problems_ == 0 ? "no problems found" : counted(problems_, "problem", "problems"));
        return problems_ == 0 ? kYes : kNo;
    }

private:
    static void fine(const std::string& text) { printLine("ok       " + text); }

    static void note(const std::string& text, const std::string& fix) {
        printLine("note     " + text);
        printLine("         fix: " + fix);
    }

    void problem(const std::string& text, const std::string& fix) {
        ++problems_;
        printLine("problem  " + text);
        printLine("         fix: " + fix);
    }

    static bool isOurs(const std::string& pack) { return fileNameOf(pack).starts_with("rocm_ck_"); }

    static bool usesApt() { return ::access("/etc/debian_version", F_OK) == 0; }

    static std::string install(const std::string& package) {
        return cat(usesApt() ? "sudo apt install " : "sudo dnf install ", package);
    }

    static std::string installRuntime() {
        return install(usesApt() ? "libamdhip64-dev" : "rocm-hip");
    }

    static std::string buildFor(const TargetId& target) {
        return cat("ROCM_CK_TARGETS=", target.processor, " ./dev install PREFIX");
    }

    static std::string getCode(const TargetId& target) {
        const std::string package = packageFor(kDefaultPackagePrefix, target);
        return package.empty() ? buildFor(target) : install(package);
    }

    static std::string deviceFix(const std::string& device, int error) {
        if (error == EACCES)
            return "sudo usermod -aG render,video \"$USER\"   # then log in again";
        return cat("sudo modprobe amdgpu   # or, for a container, add --device ",
                   shellWord(device));
    }

    static std::string cannotOpen(const std::string& device, int error) {
        return SystemError("open", device, error).what();
    }

    void examineDriver() {
        if (topology_.present.empty() && topology_.unreadable_nodes.empty() &&
            nvidia_.present.empty())
            note("no GPU: the amdgpu and nvidia drivers report none, so kernels run on cpu",
                 "sudo modprobe amdgpu   # if this machine has an AMD GPU; nvidia for NVIDIA's");
        if (!topology_.present.empty() && topology_.driver_errno != 0)
            problem(cannotOpen(topology_.driver_device, topology_.driver_errno),
                    deviceFix("/dev/kfd", topology_.driver_errno));
        // A job that was given some of a node's GPUs cannot open the others, and that is as meant.
        const bool some_usable =
            std::ranges::count(topology_.present, 0, &KfdGpu::render_errno) > 0;
        const auto report = [&](const std::string& text, const std::string& fix) {
            some_usable ? note(text, fix) : problem(text, fix);
        };
        for (const KfdGpu& gpu : topology_.present)
            if (gpu.render_errno != 0)
                report(
                    cat(gpu.real_processor, ": ", cannotOpen(gpu.render_device, gpu.render_errno)),
                    deviceFix("/dev/dri", gpu.render_errno));
        for (const int node : topology_.unreadable_nodes)
            report(cat("the driver's node ", node, " cannot be read: no permission for that GPU"),
                   deviceFix("/dev/dri", EACCES));
    }

    void examineEnvironment() {
        if (const std::string& variable = topology_.malformed_override; !variable.empty())
            problem(cat(variable, "=", environmentOrEmpty(variable.c_str()),
                        " is not three numbers such as 10.3.0, so HIP finds no GPU"),
                    "unset " + variable);
        else if (topology_.visible.empty() && !topology_.present.empty() &&
                 !topology_.filters.empty())
            problem(cat(join(topology_.filters, " or "), " hides every GPU"),
                    "unset " + join(topology_.filters, " "));
        for (const KfdGpu& gpu : topology_.visible)
            if (gpu.processor != gpu.real_processor)
                note(cat("an override is active: ", gpu.override_variable, " makes a ",
                         gpu.real_processor, " run code for ", gpu.processor,
                         ", which can give wrong results"),
                     cat("unset ", gpu.override_variable, " && ",
                         getCode(TargetId{gpu.real_processor, {}})));
    }

    void examineRuntime() {
        for (const KfdGpu& gpu : topology_.visible)
            gpus_.push_back({gpu.processor, {}});
        try {
            const Backend& hip = startHip();
            if (hip.devices().empty() && !gpus_.empty())
                problem("HIP starts, but finds no GPU: it may be too old for this one",
                        installRuntime());
            if (hip.devices().empty())
                return;
            hip_version_ = hip.runtimeVersion();
            gpus_.clear();
            for (const DeviceFacts& device : hip.devices())
                gpus_.push_back(device.target);
            fine(cat("HIP ", hipVersionName(hip_version_), " finds ",
                     counted(gpus_.size(), "GPU", "GPUs")));
        } catch (const Error& error) {
            if (!environmentOrEmpty("ROCM_CK_HIP_LIBRARY").empty())
                problem(error.what(), "unset ROCM_CK_HIP_LIBRARY");
            else if (!gpus_.empty())
                problem(error.what(), installRuntime());
        }
    }

    static std::string nvidiaDeviceFix(const std::string& device, int error) {
        if (error == EACCES)
            return cat("sudo usermod -aG \"$(stat -c %G ", shellWord(device),
                       ")\" \"$USER\"   # then log in again");
        return "sudo nvidia-modprobe -c 0 -u   # or, for a container, add --gpus all";
    }

    void examineNvidiaDriver() {
        if (nvidia_.present.empty())
            return;
        if (nvidia_.control_errno != 0)
            problem(cannotOpen(nvidia_.control_device, nvidia_.control_errno),
                    nvidiaDeviceFix(nvidia_.control_device, nvidia_.control_errno));
        // A container sees all of its host's GPUs listed, and has devices only for its own.
        if (const NvidiaGpu& gpu = nvidia_.present[0];
            std::ranges::count(nvidia_.present, 0, &NvidiaGpu::device_errno) == 0)
            problem(cat(gpu.processor, ": ", cannotOpen(gpu.device, gpu.device_errno)),
                    nvidiaDeviceFix(gpu.device, gpu.device_errno));
        else if (nvidia_.visible.empty())
            note("CUDA_VISIBLE_DEVICES hides every NVIDIA GPU", "unset CUDA_VISIBLE_DEVICES");
    }

    static std::string installCuda() {
        return install(usesApt() ? "libcuda1" : "nvidia-driver-cuda-libs") +
               "   # of the same version as the kernel driver";
    }

    void examineCuda() {
        for (const NvidiaGpu& gpu : nvidia_.visible)
            nvidia_gpus_.push_back({gpu.processor, {}});
        try {
            const Backend& cuda = startCuda();
            if (cuda.devices().empty() && !nvidia_gpus_.empty())
                problem("CUDA starts, but finds no GPU", installCuda());
            if (cuda.devices().empty())
                return;
            cuda_version_ = cuda.runtimeVersion();
            nvidia_gpus_.clear();
            for (const DeviceFacts& device : cuda.devices())
                nvidia_gpus_.push_back(device.target);
            fine(cat("CUDA ", cudaVersionName(cuda_version_), " finds ",
                     counted(nvidia_gpus_.size(), "GPU", "GPUs")));
        } catch (const Error& error) {
            if (!environmentOrEmpty("ROCM_CK_CUDA_LIBRARY").empty())
                problem(error.what(), "unset ROCM_CK_CUDA_LIBRARY");
            else if (!nvidia_gpus_.empty())
                problem(error.what(), installCuda());
        }
    }

    /// A pack's objects come from one assembler, so the first speaks for all.
    void examineCudaVersion(const pack::Pack& pack, const TargetId& target) {
        const std::vector<pack::Entry> entries = pack.entries();
        const auto entry = std::ranges::find(entries, target.processor, &pack::Entry::target);
        if (entry == entries.end() || cuda_version_ == 0)
            return;
        try {
            if (const int needed = inspectCodeObject(pack.read(*entry).view()).version;
                cuda_version_ < needed)
                problem(cat("runtime too old: ", pack.path(), " needs a driver for CUDA ",
                            cudaVersionName(needed), ", but this one is for ",
                            cudaVersionName(cuda_version_)),
                        cat(buildFor(target), "   # with an older ptxas; or upgrade the driver"));
        } catch (const Malformed& error) {
            problem(cat(pack.path(), ": ", error.what()), buildFor(target));
        }
    }

    void examinePackFiles() {
        for (ShelvedPack& shelved : shelf_.survey(nullptr).packs)
            try {
                verifyPack(shelved.path);
                sound_packs_.push_back(std::move(shelved));
            } catch (const Error& error) {
                const std::string package =
                    packageFor(kDefaultPackagePrefix, {shelved.processor, {}});
                const bool is_ours = isOurs(shelved.path) && !package.empty();
                problem(
                    error.what(),
                    is_ours
                        ? cat(usesApt() ? "sudo apt reinstall " : "sudo dnf reinstall ", package)
                        : cat("rm ", shellWord(shelved.path), "   # then install it again"));
            }
    }

    void examineCode(const std::string& device, const TargetId& target) {
        const std::string subject = device == "cpu" ? device : cat(device, " (", target.str(), ")");
        if (target.isNvidia() && target.info() == nullptr) {
            problem(subject + " is not supported: of NVIDIA's GPUs, only sm_90 is",
                    "export CUDA_VISIBLE_DEVICES=   # or list only the other GPUs");
            return;
        }
        std::set<std::string> usable;
        std::set<std::string> others;
        int needed_hip = 0;
        for (const ShelvedPack& shelved : sound_packs_)
            for (const std::string& name : shelved.pack->targets()) {
                const TargetId code = TargetId::tryParse(name).value_or(TargetId{name, {}});
                const int oldest =
                    device.starts_with("hip") ? oldestHipFor(code, kCodeObjectOfOurKernels) : 0;
                if (!fitOf(code, target).runs())
                    others.insert(name);
                else if (hip_version_ != 0 && hip_version_ < oldest)
                    needed_hip = needed_hip != 0 ? std::min(needed_hip, oldest) : oldest;
                else
                    usable.insert(shelved.path);
            }
        for (const ShelvedPack& shelved : sound_packs_)
            if (target.isNvidia() && usable.contains(shelved.path))
                examineCudaVersion(*shelved.pack, target);
        if (!usable.empty())
            fine(cat(subject, " is served by ", join(usable, ", ")));
        else if (needed_hip != 0)
            problem(cat(subject, ": runtime too old: its code needs HIP ",
                        hipVersionName(needed_hip), ", but this is HIP ",
                        hipVersionName(hip_version_)),
                    cat(buildFor(target), "   # or upgrade HIP"));
        else
            problem(cat(subject, " has no pack in ", join(shelf_.directories(), ", "),
                        others.empty() ? "" : "; there is code only for ", join(others, ", ")),
                    getCode(target));
        if (!usable.empty() && std::ranges::none_of(usable, isOurs))
            note(subject + " has other libraries' kernels, but not rocm_ck's own", getCode(target));
    }

    KfdTopology topology_ = readKfdTopology();
    NvidiaGpus nvidia_ = findNvidiaGpus();
    Shelf shelf_{Catalog().directories().value(), ""};
    std::vector<ShelvedPack> sound_packs_;
    std::vector<TargetId> gpus_;
    std::vector<TargetId> nvidia_gpus_;
    int hip_version_ = 0;
    int cuda_version_ = 0;
    std::uint64_t problems_ = 0;
};

} // namespace

int runDoctor(const MachineCall&) { return Doctor().run(); }

} // namespace rocm_ck::cli
