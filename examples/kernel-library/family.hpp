// The op family `ramp`: out[i] = start + i * step. The host and the kernel both read this file.
#pragma once

#include <rocm_ck/declared_family.hpp>

#include <string_view>

struct RampSpec {
    rocm_ck::DataType dtype = rocm_ck::DataType::FP32;
    int workgroup_size = 256;
};

struct RampProblem {
    rocm_ck::long_index_t count = 0;
};

template <>
struct rocm_ck::Family<RampSpec> : DeclaredFamily<RampSpec> {
    static constexpr std::string_view name = "ramp";
    static constexpr std::string_view spec_type = "RampSpec";
    /// Raise it when the meaning of the arguments or the grid changes.
    static constexpr int contract = 1;
    using Problem = RampProblem;

    /// Tags are permanent.
    template <class Visit>
    static constexpr void fields(RampSpec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::How, 2, "workgroup_size", spec.workgroup_size);
    }

    static constexpr FamilyTable table(const RampSpec& spec) {
        FamilyTable table;
        const DimExtent count = table.size("count", {1 << 10, 1 << 24}, {1000});
        table.output(0, "out", spec.dtype, {count}).contiguous(0);
        table.scalar(0, "start", spec.dtype);
        table.scalar(1, "step", spec.dtype);
        return table;
    }

    static constexpr bool check(const RampSpec& spec, GpuTarget, Rules rules) {
        if (spec.dtype != DataType::FP32)
            return rules.reject("a ramp is fp32", spec.dtype);
        if (spec.workgroup_size < 64 || spec.workgroup_size > kMaxWorkgroupSize ||
            spec.workgroup_size % 64 != 0)
            return rules.reject("a workgroup is 1 to 16 times 64 threads", spec.workgroup_size);
        return true;
    }

    static constexpr bool canRun(const RampSpec&, const Problem& problem, Rules rules) {
        return (problem.count >= 0 && problem.count <= 1 << 30) ||
               rules.reject("a ramp has 0 to 2^30 values", problem.count);
    }

    static constexpr LaunchPlan plan(const RampSpec& spec, const Problem& problem, int) {
        const auto blocks = static_cast<unsigned>(blocksFor(spec, problem));
        return {.passes = blocks > 0 ? 1 : 0, .grids = {GridDim{blocks}}};
    }

    /// Lower is better: threads started, and a little for each workgroup.
    static constexpr double cost(const RampSpec& spec, const Problem& problem, const TargetInfo&) {
        return static_cast<double>(blocksFor(spec, problem) * (spec.workgroup_size + 16));
    }

private:
    static constexpr long_index_t blocksFor(const RampSpec& spec, const Problem& problem) {
        return (problem.count + spec.workgroup_size - 1) / spec.workgroup_size;
    }
};
