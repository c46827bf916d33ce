// Makes an op family known to librocm_ck: pass `&familyOf<MySpec>()` in CatalogOptions::families.
#pragma once

#include <rocm_ck/detail/declared_adapter.hpp>
#include <rocm_ck/detail/family_adapter.hpp>

namespace rocm_ck {

template <FamilySpec Spec>
constexpr const rocm_ck_family& familyOf() {
    if constexpr (DeclaredSpec<Spec>)
        return detail::DeclaredAdapter<Spec>::kDeclaredTable.base;
    else
        return detail::SlotsAdapter<Spec>::kSlotsTable;
}

namespace detail {

template <FamilySpec... Specs>
inline constexpr const rocm_ck_family* kFamilyList[] = {&familyOf<Specs>()..., nullptr};

} // namespace detail
} // namespace rocm_ck

/// In a shared library, lets `rocm-ck check`, `tune`, `report` and `query` learn these specs'
/// families from it, with `--families LIBRARY`.
#define ROCM_CK_EXPORT_FAMILIES(...)                                                               \
    extern "C" ROCM_CK_API const rocm_ck_family* const* rocm_ck_exported_families() {              \
        return rocm_ck::detail::kFamilyList<__VA_ARGS__>;                                          \
    }                                                                                              \
    static_assert(true)
