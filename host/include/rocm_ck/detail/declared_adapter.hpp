// Presents a family with a table to librocm_ck. Not for use by programs.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/detail/family_adapter.hpp>
#include <rocm_ck/detail/launch_memo.hpp>
#include <rocm_ck/request_fields.hpp>
#include <rocm_ck/tensor_map.hpp>

namespace rocm_ck::detail {

template <DeclaredSpec Spec>
class DeclaredAdapter {
    using Traits = Family<Spec>;
    using Problem = typename Traits::Problem;

    struct Planned {
        Problem problem;
        PlanOf<Spec> plan;
    };

    struct Opened {
        explicit Opened(const Spec& decoded)
            : spec(decoded), table(Traits::table(decoded)), slots(table.slots()), memo(slots) {}
        Spec spec;
        FamilyTable table;
        Slots slots;
        mutable LaunchMemo<Planned> memo;
    };
    using Base = AdapterBase<Spec, Opened>;

    static const Args& argsOf(const rocm_ck_args* args) {
        return *reinterpret_cast<const Args*>(args);
    }

    static const void* table(const void* spec) { return &Base::opened(spec).table; }

    static std::uint64_t operation(const void* spec, char* words) {
        tell(operationWords(Base::opened(spec).spec), words);
        return operationKey(Base::opened(spec).spec);
    }

    static void deriveScalars([[maybe_unused]] rocm_ck_args* args) {
        if constexpr (requires(Args& any) { Traits::deriveScalars(any); })
            Traits::deriveScalars(*reinterpret_cast<Args*>(args));
    }

    static rocm_ck_status readProblem(const void* spec, const rocm_ck_args* args, std::int64_t* out,
                                      char* message) {
        const Opened& known = Base::opened(spec);
        return explained(message, [&](Rules rules) {
            TableChecks checks(known.table, argsOf(args), rules);
            Problem problem;
            if (!readDeclaredProblem(known.spec, checks, argsOf(args), problem, rules))
                return ROCM_CK_INVALID_ARGUMENT;
            std::memcpy(out, &problem, sizeof problem);
            return ROCM_CK_OK;
        });
    }

    /// Made in place, since a copy would be a good part of a launch's cost.
    template <class Make, class Parameters = std::invoke_result_t<Make>>
    static void addParameters(Make make, rocm_ck_step& step, rocm_ck_steps& out) {
        static_assert(std::is_trivially_copyable_v<Parameters>, "parameters are copied as bytes");
        new (out.parameters + step.parameter_offset) Parameters(make());
        step.parameter_size = sizeof(Parameters);
    }

    template <class Plain, std::size_t Count>
    static void addParameters(const Plain& plain, const std::array<TensorMap, Count>& maps,
                              rocm_ck_step& step, rocm_ck_steps& out) {
        WithTensorMaps<Plain, Count> mapped{maps, plain, {}};
        for (std::size_t i = 0; i < Count; ++i)
            mapped.is_mapped[i] = maps[i].ptr != nullptr;
        addParameters([&] { return mapped; }, step, out);
        step.tensor_maps = Count;
    }

    template <int Step>
    static constexpr bool kMayHaveMaps =
        Step == kMappedStepOf<Spec> && requires { Traits::tensorMaps; };

    template <int Step>
    static constexpr std::uint32_t roomFor() {
        std::size_t bytes = parameterBytes<Spec>() > 0 ? sizeof(ParametersOf<Spec, Step>) : 0;
        if constexpr (kMayHaveMaps<Step>)
            bytes += sizeof(Traits::tensorMaps(Spec{}, Args{}, Problem{}));
        return static_cast<std::uint32_t>((bytes + 63) / 64 * 64);
    }

    template <int Step = 0, std::uint32_t Offset = 0>
    static void addSteps(const Spec& spec, const Args& args, const Problem& problem,
                         const PlanOf<Spec>& plan, rocm_ck_steps& out) {
        static_assert(Offset + roomFor<Step>() <= sizeof out.parameters,
                      "the parameters of all steps have 4096 bytes");
        const GridDim grid = std::get<Step>(plan.grids);
        bool runs = grid.x > 0 && grid.y > 0 && grid.z > 0;
        if constexpr (requires { plan.passes; })
            runs = Step < plan.passes;
        if (runs) {
            rocm_ck_step& step = out.steps[out.count++];
            step = {Step, {grid.x, grid.y, grid.z}, Offset, 0, 0, 0};
            if constexpr (kMayHaveMaps<Step>) {
                if (const auto maps = Traits::tensorMaps(spec, args, problem))
                    addParameters(lowerStep<Step>(spec, args, problem, plan), *maps, step, out);
                if constexpr (requires { Traits::cluster(spec); })
                    step.cluster = Traits::cluster(spec);
            }
            if constexpr (parameterBytes<Spec>() > 0) {
                if (step.tensor_maps == 0)
                    addParameters([&] { return lowerStep<Step>(spec, args, problem, plan); }, step,
                                  out);
            }
        }
        if constexpr (Step + 1 < kStepCount<Spec>)
            addSteps<Step + 1, Offset + roomFor<Step>()>(spec, args, problem, plan, out);
    }

    __attribute__((flatten, noinline)) static rocm_ck_status
    checkAndPlan(const Opened& known, const Args& args, const std::uint8_t* scalar_types,
                 std::int32_t compute_units, Planned& out, char* message) {
        return explained(message, [&](Rules rules) {
            TableChecks checks(known.table, args, rules);
            if (!checkScalarTypes(known.slots, scalar_types, rules) ||
                !readDeclaredProblem(known.spec, checks, args, out.problem, rules))
                return ROCM_CK_INVALID_ARGUMENT;
            if (!Traits::canRun(known.spec, out.problem, rules))
                return ROCM_CK_UNSUPPORTED_PROBLEM;
            out.plan = Traits::plan(known.spec, out.problem, compute_units);
            if (!checks.addresses(out.plan.workspace_bytes))
                return ROCM_CK_INVALID_ARGUMENT;
            known.memo.remember(args, compute_units, known.table, checks, out.plan.workspace_bytes,
                                out);
            return ROCM_CK_OK;
        });
    }

    __attribute__((flatten)) static rocm_ck_status
    lower(const void* spec, const rocm_ck_args* c_args, const std::uint8_t* scalar_types,
          std::int32_t compute_units, rocm_ck_steps* out, char* message) {
        const Args& args = argsOf(c_args);
        const Opened& known = Base::opened(spec);
        Planned planned;
        if (!checkScalarTypes(known.slots, scalar_types, silentRules()) ||
            !known.memo.recall(args, compute_units, planned))
            if (const rocm_ck_status status =
                    checkAndPlan(known, args, scalar_types, compute_units, planned, message);
                status != ROCM_CK_OK)
                return status;
        out->count = 0;
        out->workspace_bytes = planned.plan.workspace_bytes;
        addSteps(known.spec, args, planned.problem, planned.plan, *out);
        return ROCM_CK_OK;
    }

    static constexpr bool kReadsFields =
        requires(RequestFields& fields, Spec& spec) { Traits::fromFields(fields, spec, Rules{}); };

    /// Otherwise the fields are the spec's own, and its defaults must make a valid one.
    static constexpr bool hasFields() {
        if constexpr (kReadsFields)
            return true;
        else
            return static_cast<bool>(checkSpec(Spec{}, GpuTarget::cpu));
    }

    static bool readFields(RequestFields& fields, Spec& spec, Rules rules) {
        if constexpr (kReadsFields) {
            return Traits::fromFields(fields, spec, rules);
        } else {
            Traits::fields(spec, [&](Role role, int, const char* name, auto& field) {
                if (role == Role::What)
                    field = fields.get(name, field);
            });
            return fields.finish() && Traits::check(spec, GpuTarget::cpu, rules);
        }
    }

    static void* fromFields(const char* const* given, rocm_ck_field_listener listener,
                            void* context, char* message) {
        Verdict verdict;
        RequestFields fields(given, Rules(verdict), listener, context);
        if (Spec spec{}; readFields(fields, spec, Rules(verdict)))
            return new (std::nothrow) Opened(spec);
        tell(verdict, message);
        return nullptr;
    }

    static constexpr rocm_ck_declared_family declare() {
        rocm_ck_declared_family family{Base::tableWith(ROCM_CK_FAMILY_ABI, nullptr),
                                       sizeof family,
                                       0,
                                       parameterBytes<Spec>(),
                                       table,
                                       operation,
                                       deriveScalars,
                                       readProblem,
                                       lower,
                                       nullptr,
                                       nullptr};
        if constexpr (requires { Traits::args_contract; })
            family.args_contract = Traits::args_contract;
        if constexpr (hasFields())
            family.from_fields = fromFields;
        if constexpr (requires { Traits::reference(Spec{}, Args{}); })
            family.reference = [](const void* spec, const rocm_ck_args* doubles) -> double {
                return Traits::reference(Base::opened(spec).spec, argsOf(doubles));
            };
        return family;
    }

public:
    static const rocm_ck_declared_family kDeclaredTable;
};

template <DeclaredSpec Spec>
constexpr rocm_ck_declared_family DeclaredAdapter<Spec>::kDeclaredTable = declare();

} // namespace rocm_ck::detail
