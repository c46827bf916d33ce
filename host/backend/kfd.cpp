#include "backend/kfd.hpp"

#include "backend/system_files.hpp"

#include <algorithm>
#include <cerrno>
#include <map>

namespace rocm_ck::host {
namespace {

constexpr const char* kOverride = "HSA_OVERRIDE_GFX_VERSION";

struct GfxVersion {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned step = 0;

    /// As the thunk reads it: space may come before a number, but not after one.
    static std::optional<GfxVersion> parse(std::string_view text) {
        GfxVersion version;
        char more = 0;
        // NOLINTNEXTLINE(*-unchecked-string-to-number-conversion): the ranges are checked below
        const int found = std::sscanf(std::string(text).c_str(), "%u.%u.%u%c", &version.major,
                                      &version.minor, &version.step, &more);
        if (found != 3 || version.major > 63 || version.minor > 255 || version.step > 255)
            return std::nullopt;
        return version;
    }

    std::string processor() const {
        const auto digits = [](unsigned value) { return hex(value).substr(value < 16 ? 15 : 14); };
        return cat("gfx", major, digits(minor), digits(step));
    }
};

class TopologyReader {
public:
    TopologyReader(std::string root, KfdTopology& topology)
        : root_(std::move(root)), topology_(topology) {}

    void readNode(const std::string& directory, int node) {
        const std::optional<std::string> gpu_id = readSmallFile(directory + "/gpu_id");
        if (gpu_id && trim(*gpu_id) == "0") {
            ++usable_nodes_;
            return;
        }
        const std::string text = readSmallFile(directory + "/properties").value_or("");
        std::map<std::string_view, std::uint64_t> properties;
        for (const std::string_view line : split(text, '\n'))
            if (const std::vector<std::string_view> pair = words(line); pair.size() == 2)
                properties[pair[0]] = parseInteger<std::uint64_t>(pair[1]).value_or(0);
        const auto packed = static_cast<unsigned>(properties["gfx_target_version"]);
        if (!gpu_id || packed == 0) {
            topology_.unreadable_nodes.push_back(node);
            return;
        }
        const GfxVersion version{packed / 10000 % 100, packed / 100 % 100, packed % 100};
        KfdGpu& gpu = topology_.present.emplace_back();
        gpu.node = node;
        gpu.processor = gpu.real_processor = version.processor();
        gpu.render_device = cat(root_, "/dev/dri/renderD", properties["drm_render_minor"]);
        gpu.render_errno = errnoOfOpening(gpu.render_device);
        gpu.uuid = "GPU-" + (properties["unique_id"] != 0 ? hex(properties["unique_id"]) : "XX");
        gpu.compute_units = static_cast<int>(properties["simd_count"] /
                                             std::max<std::uint64_t>(properties["simd_per_cu"], 1));
        applyOverride(gpu, version.major);
    }

private:
    /// The number in the variable's name counts only the nodes that this process can use.
    void applyOverride(KfdGpu& gpu, unsigned real_major) {
        const bool usable = gpu.render_errno == 0;
        std::string variable = usable ? cat(kOverride, "_", usable_nodes_++) : kOverride;
        if (environment(variable.c_str())
                .value_or(environment(kOverride).value_or("unset"))
                .empty())
            topology_.empty_override = environment(variable.c_str()) ? variable : kOverride;
        if (environmentOrEmpty(variable.c_str()).empty())
            variable = kOverride;
        const std::string_view value = environmentOrEmpty(variable.c_str());
        if (const std::optional<GfxVersion> version = GfxVersion::parse(value)) {
            gpu.processor = version->processor();
            gpu.override_variable = variable;
            gpu.crosses_generations = version->major != real_major;
        } else if (usable && !value.empty()) {
            topology_.malformed_override = variable;
        }
    }

    std::string root_;
    KfdTopology& topology_;
    int usable_nodes_ = 0;
};

bool holds(const std::vector<KfdGpu>& gpus, const KfdGpu& gpu) {
    return std::ranges::count(gpus, gpu.node, &KfdGpu::node) > 0;
}

/// A number as C writes it, or an unambiguous start of a UUID, in any case.
const KfdGpu* findForRocr(const std::vector<KfdGpu>& gpus, const std::string& token) {
    if (!token.starts_with('g')) {
        char* end = nullptr;
        const auto index = static_cast<std::size_t>(std::strtol(token.c_str(), &end, 0));
        return *end == '\0' && index < gpus.size() ? &gpus[index] : nullptr;
    }
    const auto matches = [&](const KfdGpu& gpu) {
        return gpu.uuid != "GPU-XX" && lowerCase(gpu.uuid).starts_with(token);
    };
    if (token.size() <= std::string_view("gpu-").size() ||
        std::ranges::count_if(gpus, matches) != 1)
        return nullptr;
    return &*std::ranges::find_if(gpus, matches);
}

/// A bad or repeated token ends the list. An empty one before that makes ROCr fail to start.
std::vector<KfdGpu> filterAsRocr(const std::vector<KfdGpu>& gpus, std::string_view list) {
    std::vector<KfdGpu> kept;
    list.remove_suffix(list.ends_with(',') ? 1 : 0);
    for (const std::string_view token : split(list, ',')) {
        if (trim(token).empty() && kept.size() < gpus.size())
            return {};
        const KfdGpu* gpu = findForRocr(gpus, lowerCase(trim(token)));
        if (gpu == nullptr || holds(kept, *gpu))
            break;
        kept.push_back(*gpu);
    }
    return kept;
}

/// HIP takes no space, sign or leading zero, and the first GPU whose UUID starts so, in that case.
/// A bad token ends the list, and a repeated one is skipped.
std::vector<KfdGpu> filterAsHip(const std::vector<KfdGpu>& gpus, std::string_view list) {
    std::vector<KfdGpu> kept;
    for (const std::string_view token : split(list, ',')) {
        std::size_t index = 0;
        while (index < gpus.size() && token != cat(index) &&
               !(token.starts_with("GPU-") && gpus[index].uuid.starts_with(token)))
            ++index;
        if (index == gpus.size())
            break;
        if (!holds(kept, gpus[index]))
            kept.push_back(gpus[index]);
    }
    return kept;
}

/// A device that is missing, or that a control group forbids, is skipped. Any other failure, such
/// as the wrong group, makes the thunk give up on every GPU.
bool stopsTheThunk(const KfdGpu& gpu) {
    return gpu.render_errno != 0 && gpu.render_errno != ENOENT && gpu.render_errno != EPERM;
}

} // namespace

KfdTopology readKfdTopology() {
    const std::string root = systemRoot();
    const std::string nodes = root + "/sys/devices/virtual/kfd/kfd/topology/nodes";
    KfdTopology topology;
    topology.driver_device = root + "/dev/kfd";
    topology.driver_errno = errnoOfOpening(topology.driver_device);

    std::vector<int> numbers;
    for (const std::string& name : listSystemDirectory(nodes))
        if (const std::optional<int> number = parseInteger<int>(name))
            numbers.push_back(*number);
    std::ranges::sort(numbers);
    TopologyReader reader(root, topology);
    for (const int node : numbers)
        reader.readNode(cat(nodes, "/", node), node);
    topology.wsl = topology.present.empty() && hasWslDevice();

    if (topology.malformed_override.empty() &&
        std::ranges::none_of(topology.present, stopsTheThunk))
        for (const KfdGpu& gpu : topology.present)
            if (gpu.render_errno == 0)
                topology.visible.push_back(gpu);
    const auto apply = [&](const char* variable, auto filter) {
        const std::optional<std::string_view> list = environment(variable);
        if (list) {
            topology.visible = filter(topology.visible, *list);
            topology.filters.emplace_back(variable);
        }
        return list.has_value();
    };
    apply("ROCR_VISIBLE_DEVICES", filterAsRocr);
    if (!apply("HIP_VISIBLE_DEVICES", filterAsHip))
        apply("CUDA_VISIBLE_DEVICES", filterAsHip);
    return topology;
}

std::optional<std::string> overriddenProcessor() {
    const std::optional<GfxVersion> version = GfxVersion::parse(environmentOrEmpty(kOverride));
    return version ? std::optional(version->processor()) : std::nullopt;
}

} // namespace rocm_ck::host
