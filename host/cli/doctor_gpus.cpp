#include "cli/doctor_gpus.hpp"

#include "backend/kfd.hpp"
#include "backend/vendors.hpp"
#include "base/environment.hpp"
#include "base/file.hpp"

#include <algorithm>
#include <cerrno>

namespace rocm_ck::cli {

using namespace host;

namespace {

class VendorExamination {
public:
    VendorExamination(const Vendor& vendor, Findings& findings)
        : vendor_(vendor), view_(vendor.view()), findings_(findings) {}

    bool hasGpus() const { return !view_.present.empty(); }

    void examineDriver() const {
        if (view_.control.error != 0)
            findings_.problem(cannotOpen(view_.control), fixFor(view_.control));
        // A job or a container that was given some of a machine's GPUs cannot open the others.
        const bool some_usable = std::ranges::any_of(
            view_.present, [](const DriverView::Gpu& gpu) { return gpu.device.error == 0; });
        for (const auto& [processor, device] : view_.present) {
            const std::string text = cat(processor, ": ", cannotOpen(device));
            if (device.error != 0 &&
                (!some_usable || (device.error == EACCES && view_.visible.empty())))
                findings_.problem(text, fixFor(device));
            else if (device.error != 0)
                Findings::note(text, fixFor(device));
        }
    }

    /// Hiding one vendor's GPUs is how a user chooses another's.
    void examineFilters(bool is_meant) const {
        if (!view_.visible.empty() || view_.filters.empty() || !view_.offered.empty() ||
            std::ranges::none_of(view_.present,
                                 [](const auto& gpu) { return gpu.device.error == 0; }))
            return;
        const std::string text =
            cat(join(view_.filters, " or "), " hides every GPU from ", vendor_.title);
        const std::string fix = "unset " + join(view_.filters, " ");
        is_meant ? Findings::note(text, fix) : findings_.problem(text, fix);
    }

    void examineRuntime(std::vector<ExaminedDevice>& gpus) const {
        std::vector<DeviceFacts> devices = view_.visible;
        int version = 0;
        try {
            const Backend& backend = vendor_.start();
            if (!backend.devices().empty()) {
                devices = backend.devices();
                version = backend.runtimeVersion();
                Findings::fine(cat(vendor_.title, " ", vendor_.versionName(version), " finds ",
                                   counted(devices.size(), "GPU", "GPUs")));
            } else if (!devices.empty() && view_.caveat.empty()) {
                findings_.problem(cat(vendor_.title, " starts, but finds no GPU"),
                                  installRuntime());
            } else if (!devices.empty()) {
                findings_.problem(cat(vendor_.title, " starts, but finds no GPU"),
                                  "rocm-ck doctor   # again, once the findings above are fixed");
            }
        } catch (const Error& error) {
            if (error.status() == ROCM_CK_IO_ERROR)
                throw;
            if (!environmentOrEmpty(vendor_.library_variable).empty())
                findings_.problem(error.what(), cat("unset ", vendor_.library_variable));
            else if (!devices.empty())
                findings_.problem(error.what(), installRuntime());
        }
        for (std::size_t i = 0; i < devices.size(); ++i)
            gpus.push_back({cat(vendor_.name, ":", i), devices[i].target, version});
    }

private:
    static std::string cannotOpen(const DeviceFile& file) {
        return SystemError("open", file.path, file.error).what();
    }

    std::string fixFor(const DeviceFile& file) const {
        return vendor_.accessFix(shellWord(file.path), file.error);
    }

    std::string installRuntime() const {
        return cat(packageCommand("install", usesApt() ? vendor_.deb_package : vendor_.rpm_package),
                   "   # ", vendor_.runtime_advice);
    }

    const Vendor& vendor_;
    DriverView view_;
    Findings& findings_;
};

/// What only AMD's topology has.
void examineTopology(const KfdTopology& topology, Findings& findings) {
    for (const int node : topology.unreadable_nodes) {
        const std::string text =
            cat("the driver's node ", node, " cannot be read: no permission for that GPU");
        const std::string fix = vendorOf(ROCM_CK_BACKEND_HIP).accessFix("/dev/dri", EACCES);
        topology.visible.empty() ? findings.problem(text, fix) : Findings::note(text, fix);
    }
    if (const std::string& variable = topology.malformed_override; !variable.empty())
        findings.problem(cat(variable, "='", environmentOrEmpty(variable.c_str()),
                             "' is not three numbers such as 10.3.0, so HIP finds no GPU"),
                         "unset " + variable);
    if (const std::string& variable = topology.empty_override; !variable.empty())
        Findings::note(variable + " is empty, and older releases of HIP then find no GPU",
                       "unset " + variable);
    for (const KfdGpu& gpu : topology.visible)
        if (gpu.processor != gpu.real_processor)
            Findings::note(cat("an override is active: ", gpu.override_variable, " makes a ",
                               gpu.real_processor, " run code for ", gpu.processor,
                               gpu.crosses_generations ? ", which recent releases of HIP refuse"
                                                       : ", which can give wrong results"),
                           cat("unset ", gpu.override_variable, " && ",
                               commandToGetCode({gpu.real_processor, {}})));
}

void noteNoGpu(bool is_wsl) {
    std::vector<std::string> fixes;
    for (const Vendor& vendor : vendors())
        fixes.push_back(is_wsl ? cat("install ", vendor.title, " for WSL")
                               : cat("sudo modprobe ", vendor.kernel_module));
    Findings::note(
        cat("no GPU: ", is_wsl ? "no runtime finds one through WSL" : "no driver reports one",
            ", so kernels run on cpu"),
        cat(join(fixes, "   # or "), ", if this machine has a GPU"));
}

} // namespace

std::vector<ExaminedDevice> examineGpus(Findings& findings) {
    const KfdTopology topology = readKfdTopology();
    examineTopology(topology, findings);
    std::vector<ExaminedDevice> gpus;
    std::vector<VendorExamination> examined;
    for (const Vendor& vendor : vendors()) {
        const VendorExamination& each = examined.emplace_back(vendor, findings);
        if (each.hasGpus())
            each.examineDriver();
        each.examineRuntime(gpus);
    }
    // For a GPU that has no kernels, hiding it is the remedy that we give.
    const bool hidden_as_advised = topology.present.empty();
    for (const VendorExamination& each : examined)
        each.examineFilters(!gpus.empty() || hidden_as_advised);
    if (gpus.empty() && topology.unreadable_nodes.empty() &&
        std::ranges::none_of(examined, &VendorExamination::hasGpus))
        noteNoGpu(topology.wsl);
    return gpus;
}

} // namespace rocm_ck::cli
