// What the three kernels of attention backward share.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/family.hpp>
#include <rocm_ck/rules.hpp>

#include <string_view>

namespace rocm_ck {

enum class FmhaMode {
    BATCH, ///< every sequence has the same length
    GROUP, ///< each has its own
};

enum class FmhaBiasType { NONE, ELEMENTWISE, ALIBI };

enum class FmhaMaskType { NO_MASK, TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL, GENERIC };

constexpr const char* enumName(FmhaMode mode) { return detail::spelling(mode, {"BATCH", "GROUP"}); }
constexpr const char* enumName(FmhaBiasType bias) {
    return detail::spelling(bias, {"NONE", "ELEMENTWISE", "ALIBI"});
}
constexpr const char* enumName(FmhaMaskType mask) {
    return detail::spelling(mask, {"NO_MASK", "TOP_LEFT_CAUSAL", "BOTTOM_RIGHT_CAUSAL", "GENERIC"});
}

namespace detail::fmha {

constexpr bool isHeadDimension(int hdim) {
    return hdim == 32 || hdim == 64 || hdim == 96 || hdim == 128 || hdim == 256;
}

constexpr bool checkDtype(DataType dtype, Rules rules) {
    return dtype == DataType::FP16 || dtype == DataType::BF16 ||
           rules.reject("FMHA backward only supports FP16 or BF16", dtype);
}

constexpr bool checkHdimQ(int hdim, Rules rules) {
    return isHeadDimension(hdim) ||
           rules.reject("hdim_q must be one of {32, 64, 96, 128, 256}", hdim);
}

constexpr bool checkHdimV(int hdim, Rules rules) {
    return isHeadDimension(hdim) ||
           rules.reject("hdim_v must be one of {32, 64, 96, 128, 256}", hdim);
}

constexpr bool checkBlockPerCu(int blocks, Rules rules) {
    return blocks > 0 || rules.reject("block_per_cu must be positive", blocks);
}

constexpr bool checkSequencePadding(FmhaMode mode, bool pad_seqlen_q, Rules rules) {
    return mode != FmhaMode::GROUP || pad_seqlen_q ||
           rules.reject("group mode requires pad_seqlen_q=true");
}

constexpr bool checkMode(FmhaMode mode, Rules rules) {
    return isDeclared(mode) || rules.reject("mode must be BATCH or GROUP", static_cast<int>(mode));
}

} // namespace detail::fmha
} // namespace rocm_ck
