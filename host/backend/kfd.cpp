#include "backend/kfd.hpp"

#include "base/environment.hpp"
#include "base/file.hpp"

#include <algorithm>
#include <map>

namespace rocm_ck::host {
namespace {

std::string processorName(std::uint64_t major, std::uint64_t minor, std::uint64_t step) {
    const auto digits = [](std::uint64_t value) { return hex(value).substr(value < 16 ? 15 : 14); };
    return cat("gfx", major, digits(minor), digits(step));
}

std::optional<std::string> parseOverride(std::string_view text) {
    std::vector<unsigned> numbers;
    for (const std::string_view part : split(trim(text), '.'))
        numbers.push_back(parseInteger<unsigned>(part).value_or(256));
    if (numbers.size() != 3 || numbers[0] > 63 || numbers[1] > 255 || numbers[2] > 255)
        return std::nullopt;
    return processorName(numbers[0], numbers[1], numbers[2]);
}

void applyOverride(KfdGpu& gpu, KfdTopology& topology) {
    const std::string general = "HSA_OVERRIDE_GFX_VERSION";
    for (const std::string& variable : {cat(general, "_", gpu.node), general}) {
        const std::optional<std::string_view> value = environment(variable.c_str());
        if (!value)
            continue;
        if (const std::optional<std::string> processor = parseOverride(*value)) {
            gpu.processor = *processor;
            gpu.override_variable = variable;
        } else {
            topology.malformed_override = variable;
        }
        return;
    }
}

void readNode(const std::string& root, const std::string& directory, int node,
              KfdTopology& topology) {
    const std::optional<std::string> gpu_id = readSmallFile(directory + "/gpu_id");
    if (gpu_id && trim(*gpu_id) == "0")
        return;
    const std::optional<std::string> text = readSmallFile(directory + "/properties");
    if (!gpu_id || !text) {
        topology.unreadable_nodes.push_back(node);
        return;
    }
    std::map<std::string_view, std::uint64_t> properties;
    for (const std::string_view line : split(*text, '\n'))
        if (const std::vector<std::string_view> pair = words(line); pair.size() == 2)
            properties[pair[0]] = parseInteger<std::uint64_t>(pair[1]).value_or(0);
    const std::uint64_t version = properties["gfx_target_version"];
    if (version == 0) {
        topology.unreadable_nodes.push_back(node);
        return;
    }
    KfdGpu gpu;
    gpu.node = node;
    gpu.real_processor = processorName(version / 10000 % 100, version / 100 % 100, version % 100);
    gpu.processor = gpu.real_processor;
    gpu.render_device = cat(root, "/dev/dri/renderD", properties["drm_render_minor"]);
    gpu.render_errno = errnoOfOpening(gpu.render_device);
    gpu.uuid = properties["unique_id"] != 0 ? "gpu-" + hex(properties["unique_id"]) : "";
    gpu.compute_units = static_cast<int>(properties["simd_count"] /
                                         std::max<std::uint64_t>(properties["simd_per_cu"], 1));
    applyOverride(gpu, topology);
    topology.present.push_back(std::move(gpu));
}

/// An index, or an unambiguous start of "GPU-<uuid>".
std::optional<std::size_t> findToken(const std::vector<KfdGpu>& gpus, std::string_view token) {
    const std::string text = lowerCase(trim(token));
    if (!text.starts_with("gpu-") || text.size() == 4) {
        const auto index = parseInteger<std::size_t>(text);
        return index && *index < gpus.size() ? index : std::nullopt;
    }
    const auto matches = [&](const KfdGpu& gpu) { return gpu.uuid.starts_with(text); };
    if (std::ranges::count_if(gpus, matches) != 1)
        return std::nullopt;
    return std::ranges::find_if(gpus, matches) - gpus.begin();
}

enum class OnRepeat : std::uint8_t { Stop, Skip };

void applyFilter(KfdTopology& topology, const char* variable, OnRepeat on_repeat) {
    std::vector<KfdGpu> kept;
    for (const std::string_view token : split(environmentOrEmpty(variable), ',')) {
        const std::optional<std::size_t> index = findToken(topology.visible, token);
        if (!index)
            break;
        const KfdGpu& gpu = topology.visible[*index];
        if (std::ranges::count(kept, gpu.node, &KfdGpu::node) == 0)
            kept.push_back(gpu);
        else if (on_repeat == OnRepeat::Stop)
            break;
    }
    topology.visible = std::move(kept);
    topology.filters.emplace_back(variable);
}

} // namespace

KfdTopology readKfdTopology() {
    const std::string root(environmentOrEmpty("ROCM_CK_SYSROOT"));
    const std::string nodes = root + "/sys/devices/virtual/kfd/kfd/topology/nodes";
    KfdTopology topology;
    topology.driver_device = root + "/dev/kfd";
    topology.driver_errno = errnoOfOpening(topology.driver_device);

    std::vector<int> numbers;
    for (const std::string& name : listDirectory(nodes))
        if (const std::optional<int> number = parseInteger<int>(name))
            numbers.push_back(*number);
    std::ranges::sort(numbers);
    for (const int node : numbers)
        readNode(root, cat(nodes, "/", node), node, topology);

    for (const KfdGpu& gpu : topology.present)
        if (gpu.render_errno == 0 && topology.malformed_override.empty())
            topology.visible.push_back(gpu);
    if (environment("ROCR_VISIBLE_DEVICES"))
        applyFilter(topology, "ROCR_VISIBLE_DEVICES", OnRepeat::Stop);
    for (const char* variable : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"})
        if (!environmentOrEmpty(variable).empty()) {
            applyFilter(topology, variable, OnRepeat::Skip);
            break;
        }
    return topology;
}

} // namespace rocm_ck::host
