// Makes an op family known to librocm_ck: pass `&familyOf<MySpec>()` in CatalogOptions::families.
#pragma once

#include <rocm_ck/arguments.hpp>
#include <rocm_ck/encoding.hpp>
#include <rocm_ck/family.h>
#include <rocm_ck/family.hpp>
#include <rocm_ck/spec_json.hpp>

#include <cstdio>
#include <cstring>
#include <new>

namespace rocm_ck {
namespace detail {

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

template <FamilySpec Spec>
class FamilyAdapter {
    using Traits = Family<Spec>;
    using Problem = typename Traits::Problem;
    static_assert(sizeof(Problem) <= ROCM_CK_PROBLEM_VALUES * sizeof(std::int64_t) &&
                      std::has_unique_object_representations_v<Problem>,
                  "a Problem is a struct of at most 16 long_index_t");

    struct Decoded {
        Spec spec;
        Slots slots;
    };

    static const Decoded& decoded(const void* spec) { return *static_cast<const Decoded*>(spec); }

    static Problem problemFrom(const std::int64_t* values) {
        Problem problem;
        std::memcpy(static_cast<void*>(&problem), values, sizeof problem);
        return problem;
    }

    static void tell(const Verdict& verdict, char* message) {
        std::snprintf(message, ROCM_CK_MESSAGE_SIZE, "%s", verdict.message().data());
    }

    /// Runs `checks(rules)`, and only after a failure once more for the wording.
    template <class Checks>
    static rocm_ck_status explained(char* message, Checks checks) {
        if (checks(silentRules()) == ROCM_CK_OK) [[likely]]
            return ROCM_CK_OK;
        Verdict verdict;
        const rocm_ck_status status = checks(Rules(verdict));
        tell(verdict, message);
        return status;
    }

    static rocm_ck_status planInto(const Spec& spec, const Problem& problem, int compute_units,
                                   Rules rules, rocm_ck_plan& out) {
        if (!Traits::canRun(spec, problem, rules))
            return ROCM_CK_UNSUPPORTED_PROBLEM;
        const auto [passes, grids, workspace_bytes] = Traits::plan(spec, problem, compute_units);
        out = {passes,
               {{grids[0].x, grids[0].y, grids[0].z}, {grids[1].x, grids[1].y, grids[1].z}},
               workspace_bytes};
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
            return new (std::nothrow) Decoded{read.value, Traits::slots(read.value)};
        tell(read.verdict, message);
        return nullptr;
    }

    static void close(void* spec) { delete static_cast<Decoded*>(spec); }

    static std::size_t json(const void* spec, char* out, std::size_t capacity) {
        const std::string text = to_json(decoded(spec).spec);
        std::snprintf(out, capacity, "%s", text.c_str());
        return text.size();
    }

    static rocm_ck_status planProblem(const void* spec, const std::int64_t* problem,
                                      std::int32_t compute_units, rocm_ck_plan* out,
                                      char* message) {
        return explained(message, [&](Rules rules) {
            return planInto(decoded(spec).spec, problemFrom(problem), compute_units, rules, *out);
        });
    }

    __attribute__((flatten)) static rocm_ck_status
    planLaunch(const void* spec, const rocm_ck_args* c_args, const std::uint8_t* scalar_types,
               std::int32_t compute_units, rocm_ck_plan* out, char* message) {
        const auto& args = *reinterpret_cast<const Args*>(c_args);
        const Decoded& known = decoded(spec);
        return explained(message, [&](Rules rules) {
            Problem problem;
            if (!checkSlots(known.slots, args, scalar_types, rules) ||
                !Traits::readProblem(known.spec, args, problem, rules))
                return ROCM_CK_INVALID_ARGUMENT;
            return planInto(known.spec, problem, compute_units, rules, *out);
        });
    }

    static double cost(const void* spec, const std::int64_t* problem, const char* processor) {
        // A processor that the table lacks is newer than all in it.
        return Traits::cost(decoded(spec).spec, problemFrom(problem),
                            targetInfo(findTarget(processor).value_or(GpuTarget::gfx1201)));
    }

public:
    static constexpr rocm_ck_family kTable = {ROCM_CK_FAMILY_ABI,
                                              Traits::contract,
                                              Traits::name.data(),
                                              open,
                                              close,
                                              json,
                                              planProblem,
                                              planLaunch,
                                              cost};
};

} // namespace detail

template <FamilySpec Spec>
constexpr const rocm_ck_family& familyOf() {
    return detail::FamilyAdapter<Spec>::kTable;
}

} // namespace rocm_ck
