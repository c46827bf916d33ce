#include "backend/nvidia_gpus.hpp"

#include "backend/shared_library.hpp"
#include "backend/system_files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>

namespace rocm_ck::host {
namespace {

struct ChipRange {
    unsigned first;
    unsigned last;
    std::string_view processor;
};

/// The driver's files do not give the compute capability, but each chip has its own PCI IDs.
constexpr std::array<ChipRange, 9> kChips = {{{0x1d80, 0x1dff, "sm_70"},
                                              {0x1e00, 0x1fff, "sm_75"},
                                              {0x2080, 0x20ff, "sm_80"},
                                              {0x2180, 0x21ff, "sm_75"},
                                              {0x2200, 0x227f, "sm_86"},
                                              {0x2300, 0x237f, "sm_90"},
                                              {0x2400, 0x25ff, "sm_86"},
                                              {0x2680, 0x28ff, "sm_89"},
                                              {0x2900, 0x297f, "sm_100"}}};
constexpr std::array<std::string_view, 5> kHopperModels = {"H100", "H200", "H800", "H20", "GH200"};

std::string_view processorOf(std::string_view pci_id, std::string_view model) {
    const unsigned id =
        parseInteger<unsigned>(pci_id.substr(pci_id.rfind('x') + 1), 16).value_or(0);
    for (const ChipRange& chip : kChips)
        if (id >= chip.first && id <= chip.last)
            return chip.processor;
    for (const std::string_view word : words(model))
        if (std::ranges::count(kHopperModels, word.substr(0, word.find('-'))) > 0)
            return "sm_90";
    return kUnknownNvidiaProcessor;
}

std::vector<NvidiaGpu> listedByDriver(const std::string& root) {
    std::vector<NvidiaGpu> gpus;
    const std::string directory = root + "/proc/driver/nvidia/gpus/";
    for (const std::string& bus : listSystemDirectory(directory)) {
        const std::string text = readSmallFile(cat(directory, bus, "/information")).value_or("");
        std::map<std::string_view, std::string_view> fields;
        for (const std::string_view line : split(text, '\n'))
            if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
                fields[line.substr(0, colon)] = trim(line.substr(colon + 1));
        if (fields["Device Minor"].empty() || fields["GPU Excluded"] == "Yes")
            continue;
        const std::string pci_id =
            readSmallFile(cat(root, "/sys/bus/pci/devices/", bus, "/device")).value_or("");
        gpus.push_back({std::string(processorOf(trim(pci_id), fields["Model"])),
                        lowerCase(fields["GPU UUID"]),
                        cat(root, "/dev/nvidia", fields["Device Minor"])});
    }
    return gpus;
}

/// Some sandboxes pass the devices through, and hide the driver's other files.
std::vector<NvidiaGpu> listedAsDevices(const std::string& root) {
    constexpr std::string_view kStem = "nvidia";
    std::vector<NvidiaGpu> gpus;
    for (const std::string& name : listSystemDirectory(root + "/dev"))
        if (name.starts_with(kStem) && parseInteger<unsigned>(name.substr(kStem.size())))
            gpus.emplace_back().device = cat(root, "/dev/", name);
    return gpus;
}

/// The driver's management library knows every GPU. It makes no context, but is slow to start.
void identifyWithNvml(std::vector<NvidiaGpu>& gpus) {
    const SharedLibrary nvml{::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL), {}, {}};
    int (*init)() = nullptr;
    int (*shutdown)() = nullptr;
    int (*handleByIndex)(unsigned, void**) = nullptr;
    int (*minorNumber)(void*, unsigned*) = nullptr;
    int (*capability)(void*, int*, int*) = nullptr;
    int (*uuid)(void*, char*, unsigned) = nullptr;
    if (nvml.handle == nullptr || !nvml.find("nvmlInit_v2", init) ||
        !nvml.find("nvmlShutdown", shutdown) ||
        !nvml.find("nvmlDeviceGetHandleByIndex_v2", handleByIndex) ||
        !nvml.find("nvmlDeviceGetMinorNumber", minorNumber) ||
        !nvml.find("nvmlDeviceGetCudaComputeCapability", capability) ||
        !nvml.find("nvmlDeviceGetUUID", uuid) || init() != 0)
        return;
    for (unsigned index = 0; index < gpus.size(); ++index) {
        void* handle = nullptr;
        unsigned number = 0;
        int major = 0;
        int minor = 0;
        std::array<char, 96> text{};
        if (handleByIndex(index, &handle) != 0 || minorNumber(handle, &number) != 0 ||
            capability(handle, &major, &minor) != 0 ||
            uuid(handle, text.data(), text.size() - 1) != 0)
            continue;
        const auto gpu = std::ranges::find(gpus, cat("/dev/nvidia", number), &NvidiaGpu::device);
        if (gpu != gpus.end())
            *gpu = {cat("sm_", major, minor), lowerCase(text.data()), gpu->device};
    }
    shutdown();
}

/// An index, or an unambiguous start of "GPU-<uuid>".
const NvidiaGpu* findToken(const std::vector<NvidiaGpu>& gpus, std::string_view token) {
    const std::string text = lowerCase(trim(token));
    if (const auto index = parseInteger<std::size_t>(text))
        return *index < gpus.size() ? &gpus[*index] : nullptr;
    // Only CUDA can tell which GPU a partition belongs to.
    if (text.starts_with("mig-"))
        return gpus.empty() ? nullptr : gpus.data();
    const auto matches = [&](const NvidiaGpu& gpu) { return gpu.uuid.starts_with(text); };
    if (!text.starts_with("gpu-") || std::ranges::count_if(gpus, matches) != 1)
        return nullptr;
    return &*std::ranges::find_if(gpus, matches);
}

/// The list ends at the first entry that names no GPU, and is void if it names one twice.
std::vector<NvidiaGpu> applyFilter(const std::vector<NvidiaGpu>& gpus, std::string_view list) {
    std::vector<NvidiaGpu> kept;
    for (const std::string_view token : split(list, ',')) {
        const NvidiaGpu* gpu = findToken(gpus, token);
        if (gpu == nullptr)
            break;
        if (std::ranges::count(kept, gpu->device, &NvidiaGpu::device) > 0)
            return {};
        kept.push_back(*gpu);
    }
    return kept;
}

} // namespace

NvidiaGpus findNvidiaGpus() {
    const std::string root = systemRoot();
    NvidiaGpus found;
    found.control_device = root + "/dev/nvidiactl";
    found.control_errno = errnoOfOpening(found.control_device);
    found.present = listedByDriver(root);
    if (found.present.empty() && found.control_errno != ENOENT)
        found.present = listedAsDevices(root);
    if (root.empty() &&
        std::ranges::count(found.present, kUnknownNvidiaProcessor, &NvidiaGpu::processor) > 0)
        identifyWithNvml(found.present);
    for (NvidiaGpu& gpu : found.present) {
        gpu.device_errno = errnoOfOpening(gpu.device);
        if (gpu.device_errno == 0)
            found.visible.push_back(gpu);
    }
    // CUDA puts the fastest first, and the newest is the best guess at that.
    if (environmentOrEmpty("CUDA_DEVICE_ORDER") != "PCI_BUS_ID")
        std::ranges::stable_sort(found.visible, std::greater{}, [](const NvidiaGpu& gpu) {
            return parseInteger<int>(gpu.processor.substr(3)).value_or(0);
        });
    if (const std::optional<std::string_view> list = environment("CUDA_VISIBLE_DEVICES")) {
        found.visible = applyFilter(found.visible, *list);
        found.filtered = true;
    }
    return found;
}

} // namespace rocm_ck::host
