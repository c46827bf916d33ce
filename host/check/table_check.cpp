// Checks a kernel of any family on the tensors that its table implies.
#include "check/checks.hpp"
#include "check/strided_tensor.hpp"
#include "check/table_tensors.hpp"

#include <cmath>
#include <list>

namespace rocm_ck::host {
namespace {

struct Trial {
    Sizes listed;
    int gap;
};

/// One tensor on the device, and the same as the reference sees it: doubles, at the same strides.
struct Mirrored {
    const TensorEntry& entry;
    std::vector<long_index_t> offsets; ///< of each element, in order
    TestTensor data;
    Numbers doubles;

    Mirrored(const TensorEntry& declared, const TensorPlan& plan, long_index_t batch)
        : entry(declared), offsets{0},
          data(entry.dtype, static_cast<long_index_t>(plan.elements), 0),
          doubles(static_cast<std::size_t>(plan.elements) + 1) {
        if (plan.batch_stride != 0)
            spread(batch, plan.batch_stride);
        for (std::size_t i = 0; i < plan.lengths.size(); ++i)
            spread(plan.lengths[i], plan.strides[i]);
    }

    double& expected(long_index_t offset) { return doubles.at(static_cast<std::size_t>(offset)); }

private:
    void spread(long_index_t length, long_index_t stride) {
        std::vector<long_index_t> more;
        for (const long_index_t offset : offsets)
            for (long_index_t i = 0; i < length; ++i)
                more.push_back(offset + i * stride);
        offsets = std::move(more);
    }
};

/// Without a tolerance there is no reference, and any number will do.
std::string compare(Mirrored& tensor, std::optional<double> tolerance) {
    const std::string_view name = tensor.entry.name.view();
    tensor.data.download();
    for (const long_index_t offset : tensor.offsets) {
        const double actual = tensor.data.get(offset);
        const double wanted = tensor.expected(offset);
        if (!tolerance && std::isnan(actual))
            return cat("element ", offset, " of ", name, " is NaN, or was not written");
        if (tolerance &&
            !(std::fabs(actual - clampTo(tensor.entry.dtype, wanted)) <=
              *tolerance + roundingError(tensor.entry.dtype, std::fabs(wanted) + *tolerance)))
            return cat("element ", offset, " of ", name, " is ", actual, ", not ", wanted, " +- ",
                       *tolerance, " before rounding");
        tensor.data.poison(offset);
    }
    return tensor.data.isAllPoison() ? "" : cat("it wrote outside ", name);
}

class TableCheck {
public:
    TableCheck(const DeclaredKernel& declared, Kernel kernel, Device device)
        : declared_(declared), kernel_(std::move(kernel)), device_(device) {}

    /// The table's small shapes, each also ragged and with gaps, and empty ones, as far as the
    /// kernel takes them.
    std::vector<Trial> trials() const {
        std::vector<Trial> all;
        const std::vector<Sizes> shapes = declared_.builtinShapes(true);
        for (Sizes shape : shapes) {
            all.push_back({shape, 0});
            all.push_back({shape, 16});
            for (std::int64_t& size : shape)
                size += 3;
            all.push_back({shape, 1});
        }
        for (std::size_t i = 0; i < declared_.requiredSizes(); ++i)
            all.emplace_back(Trial{shapes[0], 0}).listed[i] = 0;
        std::erase_if(all, [&](const Trial& trial) {
            const auto sizes = declared_.sizesFor(trial.listed);
            return !sizes || !declared_.problemOf(declared_.argsFor(
                                 *sizes, trial.gap, false, [](auto&&...) { return nullptr; }));
        });
        return all;
    }

    std::string run(const Trial& trial) {
        const detail::SizeValues sizes =
            declared_.sizesFor(trial.listed).value_or(detail::SizeValues{});
        const int batch_size = declared_.table().batch_size;
        std::list<Mirrored> tensors;
        Args args = declared_.argsFor(
            sizes, trial.gap, true, [&](const TensorEntry& entry, const TensorPlan& plan) {
                Mirrored& tensor = tensors.emplace_back(
                    entry, plan, batch_size >= 0 ? detail::at(sizes, batch_size) : 1);
                if (!entry.is_output)
                    fill(tensor, sizes);
                return tensor.data.upload(device_);
            });
        const long_index_t bytes =
            kernel_.workspaceSize(declared_.problemOf(args).value_or(sizes)).value();
        const DeviceBuffer workspace =
            DeviceBuffer::allocate(device_, static_cast<std::size_t>(bytes)).value();
        args.workspace_ptr = workspace.data();
        kernel_.launch(args).orThrow();
        device_.synchronize().orThrow();

        for (Mirrored& tensor : tensors)
            detail::at(args.tensors, tensor.entry.slot).ptr = tensor.doubles.data();
        const std::optional<double> tolerance = declared_.runReference(args);
        has_reference_ = tolerance.has_value();
        for (Mirrored& tensor : tensors)
            if (std::string difference = tensor.entry.is_output ? compare(tensor, tolerance) : "";
                !difference.empty())
                return difference;
        return {};
    }

    bool hasReference() const { return has_reference_; }

private:
    void fill(Mirrored& tensor, const detail::SizeValues& sizes) {
        const bool has_numbers = tensor.entry.contents == TensorEntry::Contents::Numbers;
        const auto indices =
            has_numbers ? std::vector<std::int32_t>{} : declared_.indicesOf(tensor.entry, sizes);
        for (const long_index_t offset : tensor.offsets) {
            if (has_numbers)
                tensor.data.setRandom(offset, random_);
            else
                tensor.data.set(offset, indices.at(static_cast<std::size_t>(offset)));
            tensor.expected(offset) = tensor.data.get(offset);
        }
    }

    const DeclaredKernel& declared_;
    Kernel kernel_;
    Device device_;
    std::mt19937_64 random_{1};
    bool has_reference_ = false;
};

} // namespace

CheckOutcome checkByTable(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const std::optional<DeclaredKernel> declared = DeclaredKernel::of(catalog, installed);
    if (!declared)
        return {false, "its family has no table"};
    TableCheck check(*declared, catalog.load(device, installed.name).value(), device);
    const std::vector<Trial> trials = check.trials();
    if (trials.empty())
        return {false, "it takes none of its table's small sizes"};
    CheckOutcome outcome = runTrials(
        trials,
        [](const Trial& trial) {
            return cat(join(trial.listed, "x"), trial.gap > 0 ? "+gaps" : "");
        },
        [&](const Trial& trial) { return check.run(trial); });
    if (outcome.passed && !check.hasReference())
        outcome.detail +=
            "; with no reference, only that it writes all of its outputs and nothing else";
    return outcome;
}

} // namespace rocm_ck::host
