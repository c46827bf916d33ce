// Presents GEMM to the encoder, the device build and the loader.
#pragma once

#include <rocm_ck/family.hpp>
#include <rocm_ck/ops/gemm/arguments.hpp>
#include <rocm_ck/ops/gemm/cost.hpp>
#include <rocm_ck/ops/gemm/named_fields.hpp>
#include <rocm_ck/ops/gemm/problem.hpp>
#include <rocm_ck/ops/gemm/rules.hpp>
#include <rocm_ck/ops/gemm/specialized.hpp>
#include <rocm_ck/ops/gemm/types.hpp>

#include <string_view>

namespace rocm_ck {

template <>
struct Family<GemmSpec> : DeclaredFamily<GemmSpec> {
    static constexpr std::string_view name = "gemm";
    static constexpr std::string_view spec_type = "GemmSpec";
    /// Raise it when the parameters, the grid, the workspace or a shuffled layout change.
    static constexpr int contract = 2;
    static constexpr int args_contract = 1;
    using Problem = GemmProblem;

    /// Tags are permanent.
    template <class Visit>
    static constexpr void fields(GemmSpec& spec, Visit visit) {
        visit(Role::What, 1, "num_physical_tensors", spec.num_physical_tensors);
        for (int i = 0; i < spec.num_physical_tensors && i < kMaxPhysicalTensors; ++i) {
            visit(Role::What, 2 + 2 * i, "dtype", detail::at(spec.physical_tensors, i).dtype);
            visit(Role::What, 3 + 2 * i, "layout", detail::at(spec.physical_tensors, i).layout);
        }
        visit(Role::What, 18, "acc_dtype", spec.acc_dtype);
        visit(Role::What, 19, "num_epilogue_ops", spec.num_epilogue_ops);
        for (int i = 0; i < spec.num_epilogue_ops && i < kMaxEpilogueOps; ++i)
            visit(Role::What, 20 + i, "epilogue_op", detail::at(spec.epilogue_ops, i));
        visit(Role::What, 24, "group_size", spec.group_size);
        if (spec.group_size != 0)
            visit(Role::What, 25, "block_size", spec.block_size);
        visit(Role::What, 26, "lhs_group_size", spec.lhs_group_size);
        if (spec.lhs_group_size != 0)
            visit(Role::What, 27, "lhs_block_size", spec.lhs_block_size);
        visit(Role::What, 28, "grouped", spec.grouped);
        visit(Role::What, 29, "preshuffle_scales", spec.preshuffle_scales);
        bool preshuffled_weights = spec.pipeline == Pipeline::Preshuffle;
        visit(Role::Implied, 30, "preshuffled_weights", preshuffled_weights);

        int tag = 31;
        for (Dim3* dim : {&spec.block_tile, &spec.block_waves, &spec.wave_tile})
            for (int* length : {&dim->m, &dim->n, &dim->k})
                visit(Role::How, tag++, "tile", *length);
        visit(Role::How, 40, "workgroup_size", spec.workgroup_size);
        visit(Role::How, 41, "k_batch", spec.k_batch);
        visit(Role::How, 42, "pipeline", spec.pipeline);
        visit(Role::How, 43, "pipeline_scheduler", spec.pipeline_scheduler);
        visit(Role::How, 44, "tile_partitioner", spec.tile_partitioner);
        visit(Role::How, 45, "store_strategy", spec.store_strategy);
        visit(Role::How, 46, "pad_m", spec.pad_m);
        visit(Role::How, 47, "pad_n", spec.pad_n);
        visit(Role::How, 48, "pad_k", spec.pad_k);
        visit(Role::How, 49, "lds_stages", spec.lds_stages);
    }

    /// The encoding has no names, so a decoded spec gets these.
    static constexpr void nameTensors(GemmSpec& spec) {
        int slot = 0;
        const auto next = [&](bool present, std::string_view tensor_name) {
            if (!present || slot >= spec.num_physical_tensors || slot >= kMaxPhysicalTensors)
                return;
            detail::at(spec.physical_tensors, slot).name = tensor_name;
            detail::at(spec.physical_tensors, slot).args_slot = slot;
            ++slot;
        };
        const bool counted = spec.num_physical_tensors >= 3;
        next(true, "A");
        next(true, "B");
        next(true, "C");
        next(counted && spec.numDTensors() > 0, "D0");
        next(counted && spec.numDTensors() > 1, "D1");
        next(spec.lhs_group_size > 0, "A_scale");
        next(spec.grouped, "offsets");
        next(spec.hasZeroPoints(), kZeroPointsName);
        next(spec.group_size > 0, "B_scale");
    }

    template <class Say>
    static constexpr void describeOperation(const GemmSpec& spec, Say say) {
        detail::gemm::describeOperation(spec, say);
    }

    static detail::gemm::Parameters lower(const GemmSpec& spec, const Args& args,
                                          const Problem& problem, const LaunchPlan& planned) {
        return detail::gemm::lower(spec, args, problem, planned);
    }

    static constexpr unsigned cluster(const GemmSpec& spec) {
        return spec.tile_partitioner == TilePartitioner::Paired
                   ? 2
                   : static_cast<unsigned>(spec.k_batch);
    }

    static constexpr auto fromFields = detail::gemm::fromFields;
    static constexpr auto check = detail::gemm::checkFinished;
    static constexpr auto table = detail::gemm::table;
    static constexpr auto refine = detail::gemm::refine;
    static constexpr auto tensorMaps = detail::gemm::tensorMaps;
    static constexpr auto canRun = detail::gemm::canRun;
    static constexpr auto plan = detail::gemm::plan;
    static constexpr auto cost = detail::gemm::cost;
};

} // namespace rocm_ck
