// Rotary embedding: the arguments and checks that `rotary` and `fmha_append` have in common.
#pragma once

#include <rocm_ck/ops/fmha_paged/cache.hpp>

#include <limits>

namespace rocm_ck::detail::fmha {

namespace rotary_slots {

using cache_slots::Q;
inline constexpr int Q_OUT = 8;
inline constexpr int K = 9;
inline constexpr int POSITIONS = 10;
inline constexpr int COS = 11;
inline constexpr int SIN = 12;

inline constexpr int ROTARY_DIM = 0; ///< -1 is the whole head
inline constexpr int INTERLEAVED = 1;
inline constexpr int THETA = 2;

} // namespace rotary_slots

inline constexpr int kMaxRotaryDim = 1024;
inline constexpr int kRotaryThreads = 128;

/// Everything but the tensors that are rotated, and their positions.
constexpr void declareRotation(FamilyTable& table, int default_dim) {
    using namespace rotary_slots;
    using enum DataType;
    const DimExtent any = DimExtent(1).orAny();
    table.input(COS, "COS", FP32, {any, any}).contiguous(1).optional();
    table.input(SIN, "SIN", FP32, {any, any}).contiguous(1).optional();
    table.scalar(ROTARY_DIM, "rotary_dim", I32).byDefault(default_dim);
    table.scalar(INTERLEAVED, "interleaved", I32).byDefault(0);
    table.scalar(THETA, "theta", FP64).byDefault(10000);
}

inline long_index_t rotaryDimOf(const Args& args, long_index_t hdim) {
    const int given = args.scalars[rotary_slots::ROTARY_DIM].i32;
    return given == -1 ? hdim : given;
}

inline bool checkPaired(const Args& args, int one, const char* name, int other,
                        const char* other_name, Rules rules) {
    return hasTensor(args, one) == hasTensor(args, other) ||
           rules.reject("two tensors go together", "give both '", name, "' and '", other_name,
                        "', or neither");
}

inline bool checkRotation(const Args& args, long_index_t hdim, Rules rules) {
    using namespace rotary_slots;
    const long_index_t dim = rotaryDimOf(args, hdim);
    if (dim < 0 || dim > hdim || dim > kMaxRotaryDim || dim % 2 != 0)
        return rules.reject("rotary_dim must be even, and at most the head size and 1024", dim,
                            " for a head size of ", hdim);
    if (args.scalars[INTERLEAVED].u32 > 1)
        return rules.reject("interleaved must be 0 or 1", args.scalars[INTERLEAVED].i32);
    if (const double theta = args.scalars[THETA].f64;
        !(theta >= 1 && theta <= std::numeric_limits<double>::max()))
        return rules.reject("theta must be finite, and at least 1");
    if (!checkPaired(args, COS, "COS", SIN, "SIN", rules))
        return false;
    const index_t rows = args.tensors[COS].lengths[0] > 0 ? args.tensors[COS].lengths[0] : 1;
    for (const int slot : {COS, SIN})
        if (const Shape& lengths = at(args.tensors, slot).lengths;
            hasTensor(args, slot) && (lengths[0] != rows || lengths[1] != dim / 2))
            return rules.reject("a table has a row for each position, of half rotary_dim", "'",
                                slot == COS ? "COS" : "SIN", "' is ", lengths[0], "x", lengths[1],
                                ", not ", rows, "x", dim / 2);
    return true;
}

struct Rotation {
    StridedView<1> positions;
    StridedView<1> cosines, sines; ///< null, if the kernel works them out
    double ratio;                  ///< of each pair's frequency to that of the pair before
    int table_rows;
    int dim;
    bool interleaved;
};

inline Rotation rotationOf(const Args& args, long_index_t hdim) {
    using namespace rotary_slots;
    const auto dim = static_cast<int>(rotaryDimOf(args, hdim));
    return {viewOf<1>(args.tensors[POSITIONS]),
            viewOf<1>(args.tensors[COS]),
            viewOf<1>(args.tensors[SIN]),
            dim > 0 ? __builtin_pow(args.scalars[THETA].f64, -2.0 / dim) : 1,
            args.tensors[COS].lengths[0],
            dim,
            args.scalars[INTERLEAVED].i32 != 0};
}

} // namespace rocm_ck::detail::fmha
