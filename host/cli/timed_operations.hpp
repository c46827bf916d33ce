// What `tune` and `bench` time: operations, their shapes, and random arguments.
#pragma once

#include "check/random_memory.hpp"
#include "check/table_tensors.hpp"
#include "cli/machine_commands.hpp"

namespace rocm_ck::cli {

struct Rival : InstalledKernel {
    host::DeclaredKernel declared;
};

/// The kernels that compute one thing, and so compete.
struct Operation {
    std::vector<Rival> kernels;
    std::vector<host::Sizes> shapes;
};

/// Those with a kernel whose name contains the call's pattern, at its shapes or else at the
/// built-in ones. Throws if there are none.
std::vector<Operation> operationsToTime(const Catalog& catalog, Device device,
                                        const MachineCall& call);

Args randomArgs(const host::DeclaredKernel& kernel, const detail::SizeValues& sizes,
                host::RandomMemory& memory);

} // namespace rocm_ck::cli
