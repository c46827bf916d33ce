// Lets `cpu` code stand in for a GPU, with -DROCM_CK_CPU_AS=gfx942 or the like. It then takes that
// GPU's tiles, waves and lane layouts, and runs the same matrix code: only the instructions are
// modelled here, from the vendors' tables of which lane holds what. sm_90 uses mma, never wgmma.
#pragma once

#include <rocm_ck/device/primitives/wave_tile.hpp>
#include <rocm_ck/family.hpp>

#include <string_view>

namespace rocm_ck::device::modelled {

inline constexpr int kLanes = kTargetInfo.wavefront_size;

/// A lane's elements of both operands.
struct Fragments {
    float a[64];
    float b[64];
    int scales_a = 0, scales_b = 0;
};

template <class Registers>
int unpack(DataType type, const Registers& registers, float* elements) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&registers);
    const int count = 8 * sizeof registers / dataTypeBits(type);
    for (int e = 0; e < count && e < 64; ++e) {
        if (type == DataType::FP32) {
            __builtin_memcpy(elements + e, bytes + 4 * e, 4);
        } else if (type == DataType::I8) {
            elements[e] = static_cast<std::int8_t>(bytes[e]);
        } else if (dataTypeBits(type) == 16) {
            const auto bits = static_cast<std::uint16_t>(bytes[2 * e] | bytes[2 * e + 1] << 8);
            const bool is_flushed =
                type == DataType::FP16 && kFlushesInputs<DataType::FP16> && (bits & 0x7c00) == 0;
            elements[e] = is_flushed ? 0 : decodeNarrow(type, bits);
        } else {
            elements[e] = decodeNarrow(type, type == DataType::FP4 ? bytes[e / 2] >> e % 2 * 4 & 15
                                                                   : bytes[e]);
        }
    }
    return count;
}

/// Calls `compute(wave, lane)` while the fragments of all lanes can be read. Lanes share an address
/// space, so the end of LDS only holds where each one's are.
template <class Compute>
void withWave(const Fragments& own, Compute compute) {
    constexpr int kLdsBytes = targetInfo(GpuTarget::cpu).ldsBytes();
    auto* all = reinterpret_cast<const Fragments**>(workgroupMemory<kLdsBytes>() + kLdsBytes) -
                kMaxWorkgroupSize;
    const int lane = threadIndex() % kLanes;
    all[threadIndex()] = &own;
    shuffle<kLanes>(0, 0); // on `cpu`, this waits for the whole wave
    compute(all + (threadIndex() - lane), lane);
    shuffle<kLanes>(0, 0);
}

/// The row of the result that register `r` of a lane in group `g` holds.
constexpr int amdRow(int edge, int g, int r) {
    switch (kTargetInfo.matrix) {
    case TargetInfo::Matrix::Mfma: return edge == 16 ? 4 * g + r : 8 * (r / 4) + 4 * g + r % 4;
    case TargetInfo::Matrix::Wmma11: return 2 * r + g;
    default: return 8 * g + r;
    }
}

/// Lane x + Edge g supplies row x of A and column x of B, and receives column x of the result. Both
/// operands order k alike, so the order itself does not matter. On gfx11 each group has all of k.
template <int Edge, int Depth, class Operand, class Sums>
[[gnu::noinline]] Sums amd(DataType type_a, DataType type_b, Operand a, Operand b, Sums sums) {
    constexpr bool kIsWhole = kTargetInfo.matrix == TargetInfo::Matrix::Wmma11;
    constexpr int kGroups = kIsWhole ? 1 : kLanes / Edge;
    static_assert(sizeof(Sums) / 4 * kLanes == Edge * Edge, "the sums are not the instruction's");
    Fragments own;
    if (unpack(type_a, a, own.a) * kGroups != Depth || unpack(type_b, b, own.b) * kGroups != Depth)
        __builtin_trap();
    withWave(own, [&](const Fragments* const* wave, int lane) {
        for (int r = 0; r < Edge * Edge / kLanes; ++r)
            for (int part = 0; part < kGroups; ++part) {
                const int first = (kIsWhole ? lane / Edge : part) * Edge;
                const float* row = wave[first + amdRow(Edge, lane / Edge, r)]->a;
                const float* col = wave[first + lane % Edge]->b;
                for (int e = 0; e < Depth / kGroups; ++e)
                    sums[r] +=
                        static_cast<std::remove_cvref_t<decltype(+sums[0])>>(row[e] * col[e]);
            }
    });
    return sums;
}

/// The scaled MFMA and WMMA. Here the order of k matters: the groups of lanes take turns, 16 bytes
/// each. A lane of gfx950 has one of its row's four scales, and the first group of gfx1250 has all.
template <class Operand, class Sums>
[[gnu::noinline]] Sums amdScaled(Operand a, Operand b, Sums sums, int format_a, int format_b, int,
                                 int scales_a, int, int scales_b) {
    constexpr int kGroups = kLanes / 16;
    const auto typeOf = [](int format) {
        return format == 4 ? DataType::FP4 : (format == 1 ? DataType::BF8_OCP : DataType::FP8_OCP);
    };
    Fragments own;
    unpack(typeOf(format_a), a, own.a);
    unpack(typeOf(format_b), b, own.b);
    own.scales_a = scales_a;
    own.scales_b = scales_b;
    withWave(own, [&](const Fragments* const* wave, int lane) {
        const auto scaled = [&](bool is_a, int line, int k) {
            const int per_turn = (is_a ? format_a : format_b) == 4 ? 32 : 16;
            const Fragments& holder = *wave[k / per_turn % kGroups * 16 + line];
            const Fragments& scaler = *wave[kGroups == 4 ? k / 32 * 16 + line : line];
            const int code =
                (is_a ? scaler.scales_a : scaler.scales_b) >> (kGroups == 4 ? 0 : k / 32 * 8);
            return (is_a ? holder.a : holder.b)[k / per_turn / kGroups * per_turn + k % per_turn] *
                   widen<DataType::E8M0>(static_cast<std::uint8_t>(code));
        };
        for (int r = 0; r < 16 / kGroups; ++r)
            for (int k = 0; k < 128; ++k)
                sums[r] += scaled(true, amdRow(16, lane / 16, r), k) * scaled(false, lane % 16, k);
    });
    return sums;
}

/// NVIDIA's m16n8: lane 4 x + t supplies rows x and x + 8 of A and column x of B. It receives
/// columns 2 t and 2 t + 1 of those rows. A's four registers alternate between its two rows.
template <class Sum>
[[gnu::noinline]] void mma(std::string_view name, Vector<std::uint32_t, 4> a,
                           Vector<std::uint32_t, 2> b, Sum* sums) {
    const auto typeAt = [](std::string_view suffix) {
        using enum DataType;
        const char letter = suffix[0];
        return letter == 'e' ? (suffix[1] == '4' ? FP8_OCP : BF8_OCP)
                             : (letter == 's' ? I8 : (letter == 'b' ? BF16 : FP16));
    };
    // The name goes on with the types of A and of B.
    name.remove_prefix(std::string_view("m16n8k16.row.col.f32.").size());
    Fragments own;
    const int per_register = unpack(typeAt(name), a, own.a) / 4;
    while (name[0] != '.')
        name.remove_prefix(1);
    name.remove_prefix(1);
    unpack(typeAt(name), b, own.b);
    withWave(own, [&](const Fragments* const* wave, int lane) {
        for (int r = 0; r < 4; ++r)
            for (int t = 0; t < 4; ++t) {
                const float* rows = wave[lane / 4 * 4 + t]->a + r / 2 * per_register;
                const float* col = wave[(lane % 4 * 2 + r % 2) * 4 + t]->b;
                for (int e = 0; e < 2 * per_register; ++e)
                    sums[r] += static_cast<Sum>(rows[e + e / per_register * per_register] * col[e]);
            }
    });
}

inline constexpr bool kIsFnuz = kTargetInfo.fp8 == TargetInfo::Fp8::Fnuz;
inline constexpr DataType f32 = DataType::FP32, f16 = DataType::FP16, bf16 = DataType::BF16;
inline constexpr DataType i8 = DataType::I8;
inline constexpr DataType fp8 = kIsFnuz ? DataType::FP8_FNUZ : DataType::FP8_OCP;
inline constexpr DataType bf8 = kIsFnuz ? DataType::BF8_FNUZ : DataType::BF8_OCP;

} // namespace rocm_ck::device::modelled

// clang-format off
// NOLINTBEGIN(bugprone-reserved-identifier)
#define ROCM_CK_MODEL(edge, depth, type_a, type_b, a, b, c, ...) modelled::amd<edge, depth>(modelled::type_a, modelled::type_b, a, b, c)
#define __builtin_amdgcn_mfma_f32_16x16x4f32(...) ROCM_CK_MODEL(16, 4, f32, f32, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16f16(...) ROCM_CK_MODEL(16, 16, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_f16(...) ROCM_CK_MODEL(16, 32, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x8bf16(...) ROCM_CK_MODEL(16, 8, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(...) ROCM_CK_MODEL(16, 16, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf16(...) ROCM_CK_MODEL(16, 32, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x16i8(...) ROCM_CK_MODEL(16, 16, i8, i8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(...) ROCM_CK_MODEL(16, 32, i8, i8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x2f32(...) ROCM_CK_MODEL(32, 2, f32, f32, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x8f16(...) ROCM_CK_MODEL(32, 8, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x16_f16(...) ROCM_CK_MODEL(32, 16, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x4bf16(...) ROCM_CK_MODEL(32, 4, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(...) ROCM_CK_MODEL(32, 8, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x16_bf16(...) ROCM_CK_MODEL(32, 16, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_32x32x8i8(...) ROCM_CK_MODEL(32, 8, i8, i8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_i32_32x32x16_i8(...) ROCM_CK_MODEL(32, 16, i8, i8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(...) ROCM_CK_MODEL(16, 32, fp8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_fp8_bf8(...) ROCM_CK_MODEL(16, 32, fp8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_fp8(...) ROCM_CK_MODEL(16, 32, bf8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_16x16x32_bf8_bf8(...) ROCM_CK_MODEL(16, 32, bf8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x16_fp8_fp8(...) ROCM_CK_MODEL(32, 16, fp8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x16_fp8_bf8(...) ROCM_CK_MODEL(32, 16, fp8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x16_bf8_fp8(...) ROCM_CK_MODEL(32, 16, bf8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_mfma_f32_32x32x16_bf8_bf8(...) ROCM_CK_MODEL(32, 16, bf8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(...) ROCM_CK_MODEL(16, 16, fp8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_fp8_bf8_w32_gfx12(...) ROCM_CK_MODEL(16, 16, fp8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_fp8_w32_gfx12(...) ROCM_CK_MODEL(16, 16, bf8, fp8, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf8_bf8_w32_gfx12(...) ROCM_CK_MODEL(16, 16, bf8, bf8, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(...) ROCM_CK_MODEL(16, 16, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(...) ROCM_CK_MODEL(16, 16, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(sa, a, sb, ...) ROCM_CK_MODEL(16, 16, i8, i8, a, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(...) ROCM_CK_MODEL(16, 16, f16, f16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(...) ROCM_CK_MODEL(16, 16, bf16, bf16, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(sa, a, sb, ...) ROCM_CK_MODEL(16, 16, i8, i8, a, __VA_ARGS__)
#define __builtin_amdgcn_wmma_i32_16x16x64_iu8(sa, a, sb, ...) ROCM_CK_MODEL(16, 64, i8, i8, a, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x32_f16(na, a, nb, b, nc, ...) ROCM_CK_MODEL(16, 32, f16, f16, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x32_bf16(na, a, nb, b, nc, ...) ROCM_CK_MODEL(16, 32, bf16, bf16, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_fp8_fp8(a, b, nc, ...) ROCM_CK_MODEL(16, 64, fp8, fp8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_fp8_bf8(a, b, nc, ...) ROCM_CK_MODEL(16, 64, fp8, bf8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_bf8_fp8(a, b, nc, ...) ROCM_CK_MODEL(16, 64, bf8, fp8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x64_bf8_bf8(a, b, nc, ...) ROCM_CK_MODEL(16, 64, bf8, bf8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x128_fp8_fp8(a, b, nc, ...) ROCM_CK_MODEL(16, 128, fp8, fp8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x128_fp8_bf8(a, b, nc, ...) ROCM_CK_MODEL(16, 128, fp8, bf8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x128_bf8_fp8(a, b, nc, ...) ROCM_CK_MODEL(16, 128, bf8, fp8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_wmma_f32_16x16x128_bf8_bf8(a, b, nc, ...) ROCM_CK_MODEL(16, 128, bf8, bf8, a, b, __VA_ARGS__)
#define __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4 modelled::amdScaled
#define __builtin_amdgcn_wmma_scale_f32_16x16x128_f8f6f4(fa, a, fb, b, nc, c, la, ta, sa, lb, tb, sb, ...) modelled::amdScaled(a, b, c, fa, fb, la, sa, lb, sb)
// NOLINTEND(bugprone-reserved-identifier)
// clang-format on

#include <rocm_ck/device/primitives/amdgpu_matrix.hpp>
#include <rocm_ck/device/primitives/nvptx_matrix.hpp>
