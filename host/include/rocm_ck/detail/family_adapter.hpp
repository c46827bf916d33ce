// Presents a Family to librocm_ck as a table of C functions. Not for use by programs.
#pragma once

#include <rocm_ck/arguments.hpp>
#include <rocm_ck/encoding.hpp>
#include <rocm_ck/family.h>
#include <rocm_ck/family.hpp>
#include <rocm_ck/spec_json.hpp>

#include <cstdio>
#include <cstring>
#include <new>

namespace rocm_ck::detail {

/// Rules that only say no. Clearing a fresh Verdict would be a good part of a launch's cost, and
/// one that has already failed is never written to again, so all threads can share it.
inline Rules silentRules() {
    static constinit Verdict failed = [] {
        Verdict verdict;
        verdict.append("no");
        return verdict;
    }();
    return Rules(failed);
}

inline void tell(const Verdict& verdict, char* message) {
    std::snprintf(message, ROCM_CK_MESSAGE_SIZE, "%s", verdict.message().data());
}

/// Runs `checks(rules)`, and only after a failure once more for the wording.
template <class Checks>
rocm_ck_status explained(char* message, Checks checks) {
    Verdict* verdict = nullptr;
    alignas(Verdict) char room[sizeof(Verdict)];
    rocm_ck_status status = ROCM_CK_OK;
    // A loop, so that the checks are inlined only once.
    while ((status = checks(verdict != nullptr ? Rules(*verdict) : silentRules())) != ROCM_CK_OK &&
           verdict == nullptr)
        verdict = new (room) Verdict;
    if (verdict != nullptr)
        tell(*verdict, message);
    return status;
}

/// What every family has. `Opened` is made from a spec, and has it as a member.
template <FamilySpec Spec, class Opened>
struct AdapterBase {
    using Traits = Family<Spec>;
    using Problem = typename Traits::Problem;
    static_assert(sizeof(Problem) <= ROCM_CK_PROBLEM_VALUES * sizeof(std::int64_t) &&
                      std::has_unique_object_representations_v<Problem>,
                  "a Problem is a struct of at most 16 long_index_t");

    static const Opened& opened(const void* spec) { return *static_cast<const Opened*>(spec); }

    static Problem problemFrom(const std::int64_t* values) {
        Problem problem;
        std::memcpy(static_cast<void*>(&problem), values, sizeof problem);
        return problem;
    }

    /// The C plan has room for two grids. Of a plan with more, only the workspace is asked for.
    static rocm_ck_status planInto(const Spec& spec, const Problem& problem, int compute_units,
                                   Rules rules, rocm_ck_plan& out) {
        if (!Traits::canRun(spec, problem, rules))
            return ROCM_CK_UNSUPPORTED_PROBLEM;
        const auto plan = Traits::plan(spec, problem, compute_units);
        out = {0, {}, plan.workspace_bytes};
        if constexpr (requires { plan.passes; }) {
            const auto& [first, second] = plan.grids;
            out = {plan.passes,
                   {{first.x, first.y, first.z}, {second.x, second.y, second.z}},
                   plan.workspace_bytes};
        }
        return ROCM_CK_OK;
    }

    static void* open(const void* encoding, std::size_t size, std::uint64_t operation_key,
                      std::uint64_t expected_fingerprint, char* message) {
        Checked<Spec> read = decodeSpec<Spec>({static_cast<const std::uint8_t*>(encoding), size});
        const Rules rules(read.verdict);
        // `cpu` accepts every spec that any target does.
        if (read && Traits::check(read.value, GpuTarget::cpu, rules) &&
            (operationKey(read.value) != operation_key ||
             fingerprint(read.value) != expected_fingerprint))
            rules.reject("the spec does not match its fingerprint");
        if (read)
            return new (std::nothrow) Opened(read.value);
        tell(read.verdict, message);
        return nullptr;
    }

    static void close(void* spec) { delete static_cast<Opened*>(spec); }

    static std::size_t json(const void* spec, char* out, std::size_t capacity) {
        const std::string text = to_json(opened(spec).spec);
        std::snprintf(out, capacity, "%s", text.c_str());
        return text.size();
    }

    static rocm_ck_status planProblem(const void* spec, const std::int64_t* problem,
                                      std::int32_t compute_units, rocm_ck_plan* out,
                                      char* message) {
        return explained(message, [&](Rules rules) {
            return planInto(opened(spec).spec, problemFrom(problem), compute_units, rules, *out);
        });
    }

    static double cost(const void* spec, const std::int64_t* problem, const char* processor) {
        // A processor that the table lacks is newer than all in it.
        return Traits::cost(opened(spec).spec, problemFrom(problem),
                            targetInfo(findTarget(processor).value_or(GpuTarget::gfx1201)));
    }

    static constexpr rocm_ck_family tableWith(std::uint32_t abi,
                                              decltype(rocm_ck_family::plan_launch) plan_launch) {
        return {abi,  Traits::contract, Traits::name.data(), open, close,
                json, planProblem,      plan_launch,         cost};
    }
};

/// For a family that states its slots and checks its own Args.
template <FamilySpec Spec>
class SlotsAdapter {
    struct Opened {
        explicit Opened(const Spec& decoded) : spec(decoded), slots(Family<Spec>::slots(decoded)) {}
        Spec spec;
        Slots slots;
    };
    using Base = AdapterBase<Spec, Opened>;

    __attribute__((flatten)) static rocm_ck_status
    planLaunch(const void* spec, const rocm_ck_args* c_args, const std::uint8_t* scalar_types,
               std::int32_t compute_units, rocm_ck_plan* out, char* message) {
        const auto& args = *reinterpret_cast<const Args*>(c_args);
        const Opened& known = Base::opened(spec);
        return explained(message, [&](Rules rules) {
            typename Base::Problem problem;
            if (!checkSlots(known.slots, args, scalar_types, rules) ||
                !Family<Spec>::readProblem(known.spec, args, problem, rules))
                return ROCM_CK_INVALID_ARGUMENT;
            return Base::planInto(known.spec, problem, compute_units, rules, *out);
        });
    }

public:
    static constexpr rocm_ck_family kSlotsTable = Base::tableWith(1, planLaunch);
};

} // namespace rocm_ck::detail
