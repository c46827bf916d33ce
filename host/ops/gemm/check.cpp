// Checks a GEMM kernel on a few problems that reach its edges.
#include "base/text.hpp"
#include "ops/checks.hpp"
#include "ops/gemm/reference.hpp"
#include "ops/test_tensor.hpp"

namespace rocm_ck::host {
namespace {

struct Trial {
    index_t m, n, k, batch;
    bool awkward; ///< gaps between rows, a full D tensor, and misalignment where that is allowed

    std::string str() const { return cat(m, "x", n, "x", k, batch > 1 ? cat("x", batch) : ""); }
};

/// A batch of matrices in a TestTensor.
class Matrix {
public:
    Matrix(const GemmSpec& spec, int slot, const Trial& trial)
        : lengths_(makeShape(slot == 1 ? trial.k : trial.m, slot == 0 ? trial.k : trial.n)),
          skew_(trial.awkward && (slot > 2 || !detail::gemm::needsAlignment(spec, slot)) ? 1 : 0),
          strides_(stridesFor(spec, slot, trial)),
          batch_stride_(std::max(lengths_[0] * strides_[0], lengths_[1] * strides_[1])),
          batch_(trial.batch),
          data_(detail::at(spec.physical_tensors, slot).dtype, batch_ * batch_stride_, skew_) {}

    TestTensor& data() { return data_; }
    long_index_t index(index_t batch, index_t row, index_t col) const {
        return batch * batch_stride_ + row * strides_[0] + col * strides_[1];
    }
    double at(index_t batch, index_t row, index_t col) const {
        return data_.get(index(batch, row, col));
    }

    template <class Visit>
    void forEach(Visit visit) const {
        for (index_t batch = 0; batch < batch_; ++batch)
            for (index_t row = 0; row < lengths_[0]; ++row)
                for (index_t col = 0; col < lengths_[1]; ++col)
                    visit(batch, row, col);
    }

    void bind(Args& args, int slot, Device device) {
        detail::at(args.tensors, slot) = {data_.upload(device), lengths_, strides_};
        detail::at(args.batch_strides, slot) = batch_stride_;
    }

private:
    Strides stridesFor(const GemmSpec& spec, int slot, const Trial& trial) const {
        if (slot > 2 && !trial.awkward)
            return makeStrides(0, 1); // a bias
        const bool row_major = detail::at(spec.physical_tensors, slot).layout == Layout::Row;
        const long_index_t packed = detail::ceilDiv(lengths_[row_major ? 1 : 0], 16) * 16;
        const long_index_t leading = packed + (trial.awkward ? 16 + skew_ : 0);
        return row_major ? makeStrides(leading, 1) : makeStrides(1, leading);
    }

    Shape lengths_;
    int skew_;
    Strides strides_;
    long_index_t batch_stride_;
    index_t batch_;
    TestTensor data_;
};

std::vector<Trial> trialsFor(const GemmSpec& spec) {
    const auto [m, n, k] = spec.block_tile;
    // An odd number of steps, and at least one for each split.
    const index_t deep = (spec.k_batch + 2 - (spec.k_batch + 1) % 2) * k;
    return {
        {m, 2 * n, deep, 1, false},
        {spec.pad_m ? m + 5 : 2 * m, spec.pad_n ? n - 3 : n, spec.pad_k ? k + 7 : 2 * k, 1, true},
        {spec.pad_m ? 1 : m, spec.pad_n ? 9 : n, spec.pad_k ? 1 : k, 2, true},
        {spec.pad_m ? 3 : m, spec.pad_n ? 8 : n, 0, 1, false}};
}

/// Returns the first difference, or nothing.
std::string compare(const GemmSpec& spec, const Trial& trial, std::vector<Matrix>& matrices) {
    std::string difference;
    Matrix& out = matrices[2];
    out.forEach([&](index_t batch, index_t row, index_t col) {
        GemmElement element;
        for (index_t k = 0; k < trial.k; ++k)
            element.addProduct(matrices[0].at(batch, row, k), matrices[1].at(batch, k, col));
        std::array<double, kMaxDTensors> d{};
        for (std::size_t slot = 3; slot < matrices.size(); ++slot)
            d[slot - 3] = matrices[slot].at(batch, row, col);
        const Expected expected = element.finish(spec, d);
        const double actual = out.at(batch, row, col);
        if (!expected.accepts(actual) && difference.empty())
            difference = cat("element (", row, ", ", col, ") of batch ", batch, " is ", actual,
                             ", not ", expected.value, " +- ", expected.tolerance);
        out.data().poison(out.index(batch, row, col));
    });
    if (difference.empty() && !out.data().isAllPoison())
        return "it wrote outside the output";
    return difference;
}

std::string runTrial(const Kernel& kernel, Device device, const GemmSpec& spec,
                     const Trial& trial) {
    std::mt19937_64 random(fingerprint(spec));
    std::vector<Matrix> matrices;
    Args args{};
    args.batch_count = trial.batch;
    for (int slot = 0; slot < spec.num_physical_tensors; ++slot) {
        Matrix& matrix = matrices.emplace_back(spec, slot, trial);
        if (slot != 2)
            matrix.forEach([&](index_t batch, index_t row, index_t col) {
                matrix.data().setRandom(matrix.index(batch, row, col), random);
            });
        matrix.bind(args, slot, device);
    }
    GemmProblem problem;
    Family<GemmSpec>::readProblem(spec, args, problem, Rules{});
    const long_index_t workspace_floats = kernel.workspaceSize(problem).value() / 4;
    TestTensor workspace(DataType::FP32, workspace_floats, 0);
    args.workspace_ptr = workspace.upload(device);

    kernel.launch(args).orThrow();
    device.synchronize().orThrow();
    matrices[2].data().download();
    workspace.download();
    for (long_index_t i = 0; i < workspace_floats; ++i)
        workspace.poison(i);
    return workspace.isAllPoison() ? compare(spec, trial, matrices)
                                   : "it wrote outside the workspace";
}

CheckOutcome checkGemm(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const GemmSpec spec = decodeSpec<GemmSpec>(installed.encoding).value;
    if (spec.num_physical_tensors != 3 + spec.numDTensors() ||
        spec.pipeline == Pipeline::Preshuffle)
        return {false, "there is no reference for scales, groups or preshuffled weights"};
    const Kernel kernel = catalog.load(device, installed.name).value();
    std::vector<std::string> sizes;
    for (const Trial& trial : trialsFor(spec)) {
        if (const std::string difference = runTrial(kernel, device, spec, trial);
            !difference.empty())
            return {false, cat(trial.str(), ": ", difference)};
        sizes.push_back(trial.str());
    }
    return {true, join(sizes, " ")};
}

} // namespace

namespace gemm {
CheckKernel checkFor(std::string_view family) { return family == "gemm" ? checkGemm : nullptr; }
} // namespace gemm

} // namespace rocm_ck::host
