// What an op family tells the rest of the system about itself.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/datatype.hpp>
#include <rocm_ck/fixed_string.hpp>
#include <rocm_ck/grid_dim.hpp>
#include <rocm_ck/layout.hpp>
#include <rocm_ck/rules.hpp>
#include <rocm_ck/target_table.hpp>

#include <array>

namespace rocm_ck {

/// Specialised for each family's spec type. docs/kernels.md lists the members.
template <class Spec>
struct Family;

template <class Spec>
concept FamilySpec = requires { Family<Spec>::name; };

/// What a field of a spec decides.
enum class Role {
    What,    ///< the result, or the bytes that the caller supplies
    How,     ///< only speed, and which problems fit
    Implied, ///< like What, but follows from other fields, so it is not stored
};

/// The meaning of one entry of Args::tensors or Args::scalars. Unused when it has no name.
struct Slot {
    FixedString<24> name{};
    DataType dtype = DataType::FP32;
    Layout layout = Layout::Row;
    bool optional = false;        ///< may be a null pointer
    bool takes_same_size = false; ///< any dtype with as many bits will do

    constexpr bool takes(DataType given) const {
        return given == dtype || (takes_same_size && dataTypeBits(given) == dataTypeBits(dtype));
    }
};
static_assert(sizeof(Slot) == 32, "programs that are already built depend on this layout");

struct Slots {
    int num_tensors = 0;
    std::array<Slot, kMaxTensors> tensors{};
    int num_scalars = 0;
    std::array<Slot, kMaxScalars> scalars{};
};

/// A spec may need several kernels, launched in order, such as products and then their sum.
inline constexpr int kMaxPasses = 2;
/// With a StepPlan in place of a LaunchPlan.
inline constexpr int kMaxPlanSteps = 8;

/// What is fixed when a spec is compiled for a target.
struct KernelShape {
    int workgroup_size = 0;
    int wavefront_size = 0;
    int lds_bytes = 0;
    int passes = 1;
};

/// What depends on the problem.
struct LaunchPlan {
    int passes = 0; ///< 0 when the problem is empty
    std::array<GridDim, kMaxPasses> grids{};
    long_index_t workspace_bytes = 0;
};

inline constexpr int kMaxWorkgroupSize = 1024;
inline constexpr long_index_t kMaxGridX = 0x7fffffff;
inline constexpr long_index_t kMaxGridYZ = 0xffff;

/// The limits that every back end shares. Some HIP releases truncate instead of refusing.
constexpr bool checkGrid(long_index_t x, long_index_t y, long_index_t z, long_index_t block_x,
                         Rules rules) {
    if (x > kMaxGridX || y > kMaxGridYZ || z > kMaxGridYZ)
        return rules.reject("a grid has at most 2147483647 x 65535 x 65535 blocks", x, " x ", y,
                            " x ", z);
    if (x * block_x > 0xffffffff)
        return rules.reject("blocks times threads must stay below 2^32 on each axis", x,
                            " blocks of ", block_x, " threads");
    return true;
}

/// Whether a finished spec is valid on one target.
template <FamilySpec Spec>
constexpr Verdict checkSpec(const Spec& spec, GpuTarget target) {
    Verdict verdict;
    Family<Spec>::check(spec, target, Rules(verdict));
    return verdict;
}

/// Whether a spec's kernel can run a problem.
template <FamilySpec Spec>
constexpr Verdict canRun(const Spec& spec, const typename Family<Spec>::Problem& problem) {
    Verdict verdict;
    Family<Spec>::canRun(spec, problem, Rules(verdict));
    return verdict;
}

/// The grids and the workspace for a problem that canRun() accepts.
template <FamilySpec Spec>
constexpr auto launchPlan(const Spec& spec, const typename Family<Spec>::Problem& problem,
                          int compute_units) {
    return Family<Spec>::plan(spec, problem, compute_units);
}

} // namespace rocm_ck
