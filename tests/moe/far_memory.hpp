// Copies of small tensors whose rows lie so far apart that offsets need more than 32 bits.
#pragma once

#include "../operations/arrays.hpp"

#include <sys/mman.h>

namespace rocm_ck::test {

/// The tensors interleave in one span of addresses, of which the CPU touches only a few pages.
class FarMemory {
public:
    /// In elements. With three rows, the second lies past 2^31 and the third past 2^32.
    static constexpr std::int64_t kStride = (std::int64_t{1} << 31) + 256;

    FarMemory() {
        if (device().name() != "cpu") {
            if (auto buffer = DeviceBuffer::allocate(device(), kBytes)) {
                auto owner = std::make_shared<DeviceBuffer>(std::move(buffer).value());
                memory_ = {owner, owner->data()};
            }
        } else if (void* mapped = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
                   mapped != MAP_FAILED) {
            ::madvise(mapped, kBytes, MADV_NOHUGEPAGE);
            memory_ = {mapped, [](void* mapping) { ::munmap(mapping, kBytes); }};
        }
    }

    explicit operator bool() const { return memory_ != nullptr; }

    /// `packed` has three rows, or matrices.
    TypedTensor spread(const TypedTensor& packed) {
        TypedTensor far = packed;
        if (!packed.isGiven())
            return far;
        far.data = static_cast<char*>(memory_.get()) + used_;
        far.strides[0] = kStride;
        used_ += kRoom;
        copy(far, packed, packed.strides[0]);
        return far;
    }

    static Numbers gather(const TypedTensor& far) {
        Array packed(far.dtype, far.lengths);
        copy(packed, far, packed.strides[0]);
        return packed.values();
    }

private:
    static constexpr std::size_t kRoom = 1 << 18;
    static constexpr std::size_t kBytes = 2 * kStride * 4 + 32 * kRoom;

    static void copy(const TypedTensor& to, const TypedTensor& from, std::int64_t count) {
        const std::int64_t size = dataTypeBits(to.dtype) / 8;
        const auto rowOf = [&](const TypedTensor& tensor, int row) {
            return static_cast<char*>(const_cast<void*>(tensor.data)) +
                   row * tensor.strides[0] * size;
        };
        std::vector<char> bytes(count * size);
        for (int row = 0; row < 3; ++row) {
            Status(rocm_ck_download(device().id(), bytes.data(), rowOf(from, row), bytes.size()))
                .orThrow();
            Status(rocm_ck_upload(device().id(), rowOf(to, row), bytes.data(), bytes.size()))
                .orThrow();
        }
    }

    std::shared_ptr<void> memory_;
    std::size_t used_ = 0;
};

} // namespace rocm_ck::test
