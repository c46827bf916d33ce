// A family with more kernels than a LaunchPlan holds, each with parameters of its own:
// y = (x + 1) * factor, and then reversed if `reverse` is set.
#pragma once

#include <rocm_ck/declared_family.hpp>

struct ThreeStepSpec {
    bool reverse = false;
};

template <>
struct rocm_ck::Family<ThreeStepSpec> : DeclaredFamily<ThreeStepSpec> {
    struct Problem {
        long_index_t count;
    };
    struct Move {
        const float* from;
        float* to;
        int count;
    };
    struct Scale {
        float* values;
        float factor;
    };

    static constexpr std::string_view name = "three_steps";
    static constexpr std::string_view spec_type = "ThreeStepSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(ThreeStepSpec& spec, Visit visit) {
        visit(Role::What, 1, "reverse", spec.reverse);
    }
    static constexpr bool check(const ThreeStepSpec&, GpuTarget, Rules) { return true; }
    static constexpr bool canRun(const ThreeStepSpec&, const Problem&, Rules) { return true; }
    static constexpr double cost(const ThreeStepSpec&, const Problem&, const TargetInfo&) {
        return 1;
    }

    static constexpr FamilyTable table(const ThreeStepSpec&) {
        FamilyTable table;
        const DimExtent count = table.size("count", {100}, {10});
        table.input(0, "x", DataType::FP32, {count}).contiguous(0);
        table.output(1, "y", DataType::FP32, {count}).contiguous(0);
        table.scalar(0, "factor", DataType::FP32);
        return table;
    }

    /// A workgroup for each element, so that the second step needs no count.
    static constexpr StepPlan<3> plan(const ThreeStepSpec&, const Problem& problem, int) {
        const GridDim grid{static_cast<unsigned>(problem.count)};
        return {{grid, grid, grid}, 4 * problem.count};
    }

    template <int Step>
    static auto lower(const ThreeStepSpec&, const Args& args, const Problem& problem,
                      const StepPlan<3>&) {
        auto* between = static_cast<float*>(args.workspace_ptr);
        const auto count = static_cast<int>(problem.count);
        if constexpr (Step == 0)
            return Move{static_cast<const float*>(args.tensors[0].ptr), between, count};
        else if constexpr (Step == 1)
            return Scale{between, args.scalars[0].f32};
        else
            return Move{between, static_cast<float*>(const_cast<void*>(args.tensors[1].ptr)),
                        count};
    }
};
