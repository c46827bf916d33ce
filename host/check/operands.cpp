#include "check/operands.hpp"

#include "check/table_tensors.hpp"

#include <cmath>

namespace rocm_ck::host {

Numbers fillOperand(StridedTensor& tensor, std::mt19937_64& random) {
    for (long_index_t i = 0; i < tensor.size(); ++i) {
        const double unit = randomUnit(random);
        tensor.set(i, 0.98 * unit + std::copysign(0.02, unit));
    }
    return tensor.all();
}

bool launchIfTaken(const Catalog& catalog, Device device, const InstalledKernel& installed,
                   Args args) {
    const Kernel kernel = catalog.load(device, installed.name).value();
    const std::optional<DeclaredKernel> declared = DeclaredKernel::of(catalog, installed);
    const auto problem = declared ? declared->problemOf(args) : std::nullopt;
    const long_index_t bytes = problem ? kernel.workspaceSize(*problem).value() : 0;
    // NaN, so that no sum can rest on what was there.
    const DeviceBuffer workspace =
        DeviceBuffer::copyOf(device,
                             std::vector<std::uint8_t>(static_cast<std::size_t>(bytes), 0xff))
            .value();
    args.workspace_ptr = workspace.data();
    const Status launched = kernel.launch(args);
    if (launched.code() == ROCM_CK_UNSUPPORTED_PROBLEM)
        return false;
    launched.orThrow();
    device.synchronize().orThrow();
    return true;
}

} // namespace rocm_ck::host
