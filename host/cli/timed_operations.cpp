#include "cli/timed_operations.hpp"

#include "base/file.hpp"
#include "check/shape_list.hpp"
#include "cli/kernels_on_device.hpp"
#include "cli/output.hpp"

#include <algorithm>

namespace rocm_ck::cli {

using namespace host;

namespace {

/// A table that left out some of an operation's kernels would keep them from being chosen, so the
/// pattern picks whole operations.
std::vector<Operation> operationsMatching(const Catalog& catalog, Device device,
                                          const std::string& pattern) {
    std::map<std::uint64_t, Operation> by_key;
    for (const InstalledKernel& kernel : kernelsOn(catalog, device, ""))
        if (const std::optional<DeclaredKernel> declared = DeclaredKernel::of(catalog, kernel))
            by_key[kernel.operation_key].kernels.push_back({kernel, *declared});
    std::vector<Operation> operations;
    for (auto& [key, operation] : by_key)
        if (std::ranges::any_of(operation.kernels, [&](const InstalledKernel& kernel) {
                return kernel.name.find(pattern) != std::string::npos;
            }))
            operations.push_back(std::move(operation));
    std::ranges::sort(operations, {}, [](const Operation& each) { return each.kernels[0].name; });
    return operations;
}

std::vector<Sizes> readShapes(const std::string& path, const DeclaredKernel& kernel) {
    constexpr std::uint64_t kMaxBytes = 4 << 20;
    return reading(path, [&] {
        const File file(path);
        if (file.size() > kMaxBytes)
            throw Malformed("a list of shapes has at most ", sizeText(kMaxBytes));
        return parseShapeList(file.read(0, file.size()).view(), kernel.listedNames(),
                              kernel.requiredSizes());
    });
}

} // namespace

std::vector<Operation> operationsToTime(const Catalog& catalog, Device device,
                                        const MachineCall& call) {
    std::vector<Operation> operations = operationsMatching(catalog, device, call.name);
    // A list has one family's sizes. Where GEMM is among several, it is GEMM's.
    const auto is_gemm = [](const Operation& each) { return each.kernels[0].family == "gemm"; };
    if (call.shapes && std::ranges::any_of(operations, is_gemm))
        std::erase_if(operations, std::not_fn(is_gemm));
    if (operations.empty())
        throw Error(ROCM_CK_NO_KERNEL, "nothing was timed on ", device.name(), ": ",
                    whyNone(catalog, device, call.name, "none that matches can be tuned"));
    for (Operation& operation : operations) {
        const DeclaredKernel& any = operation.kernels[0].declared;
        operation.shapes =
            call.shapes ? readShapes(*call.shapes, any) : any.builtinShapes(device.name() == "cpu");
    }
    return operations;
}

Args randomArgs(const DeclaredKernel& kernel, const detail::SizeValues& sizes,
                RandomMemory& memory) {
    return kernel.argsFor(sizes, 0, false, [&](const TensorEntry& entry, const TensorPlan& plan) {
        return entry.contents == TensorEntry::Contents::Numbers
                   ? memory.tensor(entry.slot, entry.dtype, plan.elements)
                   : memory.indices(entry.slot, kernel.indicesOf(entry, sizes));
    });
}

} // namespace rocm_ck::cli
