// How a kernel's bulk copies see a tensor.
#pragma once

#include <rocm_ck/index_t.hpp>

#include <array>
#include <cstdint>

namespace rocm_ck::detail {

/// A family fills this in. Before a launch, the back end turns it in place into what its device
/// reads. Dimensions go from the contiguous one outwards. A copy moves one box, which lies in LDS
/// as a panel of an LdsTile does. Outside the tensor, it reads zeros and writes nothing, but it
/// writes rows in whole units of 16 bytes.
struct alignas(64) TensorMap {
    const void* ptr = nullptr; ///< null if bulk copies cannot reach the tensor
    std::array<std::uint64_t, 4> lengths{};
    std::array<std::uint64_t, 3> strides{}; ///< in bytes, from the second dimension on
    std::array<std::uint32_t, 4> box{};
    std::uint32_t element_bytes = 0;
};
static_assert(sizeof(TensorMap) == 128);

/// In elements.
struct MapDimension {
    long_index_t length = 1;
    long_index_t stride = 0;
};

/// Boxes have `box_rows` rows of `box_bytes`, which is 32, 64 or 128.
inline TensorMap mapTensor(const void* ptr, int element_bytes, long_index_t contiguous,
                           const std::array<MapDimension, 3>& outer, int box_bytes, int box_rows) {
    TensorMap map{ptr,
                  {static_cast<std::uint64_t>(contiguous)},
                  {},
                  {static_cast<std::uint32_t>(box_bytes / element_bytes),
                   static_cast<std::uint32_t>(box_rows), 1, 1},
                  static_cast<std::uint32_t>(element_bytes)};
    bool reachable = contiguous > 0 && reinterpret_cast<std::uintptr_t>(ptr) % 16 == 0;
    for (std::size_t i = 0; i < outer.size(); ++i) {
        const auto [length, stride] = outer[i];
        map.lengths[i + 1] = static_cast<std::uint64_t>(length);
        map.strides[i] = length > 1 ? static_cast<std::uint64_t>(stride) * map.element_bytes : 16;
        reachable &= length > 0 && map.strides[i] > 0 && map.strides[i] % 16 == 0 &&
                     map.strides[i] < std::uint64_t{1} << 40;
    }
    return reachable ? map : TensorMap{};
}

/// The parameter of a kernel that has tensor maps.
template <class Plain, std::size_t Count>
struct WithTensorMaps {
    std::array<TensorMap, Count> maps;
    Plain plain;
    std::array<bool, Count> is_mapped;
};

} // namespace rocm_ck::detail
