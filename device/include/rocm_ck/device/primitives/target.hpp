// Picks the back end. Each one defines:
//
//   ROCM_CK_DEVICE        qualifies a function that kernels call
//   ROCM_CK_KERNEL        qualifies a plain kernel, and ROCM_CK_EXPORT_KERNEL(name) follows it
//   kTargetName           with underscores for hyphens
//   kIsCpu                also where `cpu` code stands in for a GPU: see cpu_matrix.hpp
//   threadIndex(), blockIndex(), blockSize(), gridSize(), each for an axis
//   barrier()             for the workgroup; orders its accesses to LDS
//   shuffle<Lanes>()      another lane's value; every lane of the wave must call it
//   workgroupMemory<N>()  N bytes of LDS; call it once in a kernel
//   perLane(value)        a uniform global pointer or stride, about to be used by each lane
//   exponential2(), logarithm2(), squareRoot(), reciprocal()
//                         within two units in the last place; subnormals may become zero
//   roundedProduct()      a product that is never fused with a following addition
//   keepBranch()          keeps a rarely taken branch from becoming selects, which always cost
//   atomicAddOne()        to a float in global memory
//   copyAsync()           16 bytes or zeros from global memory to LDS, if kHasAsyncCopy
//   commitFetches()       closes a group of such copies, and awaitFetches<N>() waits until at most
//                         N of this lane's groups are unfinished
//   operandBarrier()      barrier(), after which a BlockProduct may read what was written to LDS
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/target_table.hpp>

#if defined(__AMDGCN__)
#include <rocm_ck/device/primitives/amdgpu.hpp>
#elif defined(__NVPTX__)
#include <rocm_ck/device/primitives/nvptx.hpp>
#else
#include <rocm_ck/device/primitives/cpu.hpp>
#endif

namespace rocm_ck::device {

consteval GpuTarget findOwnTarget() {
    char name[kTargetName.size()] = {};
    for (std::size_t i = 0; i < sizeof name; ++i)
        name[i] = kTargetName[i] == '_' && kTargetName.ends_with("generic") ? '-' : kTargetName[i];
    return findTarget({name, sizeof name}).value_or(GpuTarget::_count);
}

inline constexpr GpuTarget kTarget = findOwnTarget();
static_assert(kTarget != GpuTarget::_count, "this target needs a row in target_table.hpp");
inline constexpr TargetInfo kTargetInfo = targetInfo(kTarget);

/// Whether the matrix instruction takes subnormal inputs of this type for zero.
template <DataType Type>
inline constexpr bool kFlushesInputs = kTarget == GpuTarget::gfx90a && Type == DataType::FP16;

ROCM_CK_DEVICE float exponential(float x) { return exponential2(x * 1.442695041F); }

} // namespace rocm_ck::device
