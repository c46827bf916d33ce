// Checks a GEMM kernel on a few problems that reach its edges.
#include "base/text.hpp"
#include "check/checks.hpp"
#include "check/gemm/trial_tensors.hpp"
#include "check/gemm/trials.hpp"

namespace rocm_ck::host {
namespace {

/// Returns the first fault, or nothing.
std::string runTrial(const Kernel& kernel, Device device, const GemmSpec& spec,
                     const GemmTrial& trial) {
    GemmTrialTensors tensors(spec, trial);
    Args args = tensors.upload(device);
    GemmProblem problem;
    Verdict verdict;
    if (!Family<GemmSpec>::readProblem(spec, args, problem, Rules(verdict)))
        return std::string(verdict.message());
    const long_index_t workspace_floats = kernel.workspaceSize(problem).value() / 4;
    TestTensor workspace(DataType::FP32, workspace_floats, 0);
    void* const workspace_ptr = workspace.upload(device);
    const auto run = [&] {
        args.workspace_ptr = workspace_ptr;
        kernel.launch(args).orThrow();
        device.synchronize().orThrow();
        return tensors.difference();
    };

    if (std::string difference = run(); !difference.empty())
        return difference;
    if (trial.repeated) {
        const std::vector<std::byte> first = tensors.result();
        args = tensors.upload(device);
        if (const std::string difference = run(); !difference.empty())
            return cat("with a used workspace, ", difference);
        if (tensors.result() != first)
            return "a second run gave other bits";
    }
    workspace.download();
    for (long_index_t i = 0; i < workspace_floats; ++i)
        workspace.poison(i);
    return workspace.isAllPoison() ? "" : "it wrote outside the workspace";
}

/// Stream-K's workspace grows with its workgroups: one for a single step, all for very many.
index_t streamKWorkgroups(const Kernel& kernel, const GemmSpec& spec) {
    const auto [m, n, k] = spec.block_tile;
    const long_index_t one = kernel.workspaceSize(GemmProblem{m, n, k}).value();
    const long_index_t all = kernel.workspaceSize(GemmProblem{m, n, 8192 * k}).value();
    return one > 0 ? static_cast<index_t>(all / one) : 1;
}

CheckOutcome checkGemm(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const GemmSpec spec = decodeSpec<GemmSpec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    std::vector<GemmTrial> trials = edgeTrials(spec);
    if (spec.tile_partitioner == TilePartitioner::StreamK)
        trials.push_back(sharedTilesTrial(spec, streamKWorkgroups(kernel, spec)));
    trials.push_back(manyTilesTrial(spec));

    return runTrials(
        trials, [](const GemmTrial& trial) { return trial.str(); },
        [&](const GemmTrial& trial) { return runTrial(kernel, device, spec, trial); });
}

} // namespace

namespace gemm {
CheckKernel checkFor(std::string_view family) { return family == "gemm" ? checkGemm : nullptr; }
} // namespace gemm

} // namespace rocm_ck::host
