// For schemas, which cannot have <algorithm>: in a GPU build, that needs the vendor's headers.
#pragma once

#include <type_traits>

namespace rocm_ck::detail {

template <class First, class... Others, class Result = std::common_type_t<First, Others...>>
constexpr Result minOf(First first, Others... others) {
    Result least = first;
    ((least = others < least ? static_cast<Result>(others) : least), ...);
    return least;
}

template <class First, class... Others, class Result = std::common_type_t<First, Others...>>
constexpr Result maxOf(First first, Others... others) {
    Result most = first;
    ((most = others > most ? static_cast<Result>(others) : most), ...);
    return most;
}

} // namespace rocm_ck::detail
