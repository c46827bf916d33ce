// Attention in one call, forward or backward. docs/attention.md explains the layouts and options.
#pragma once

#include <rocm_ck/detail/attention_binding.hpp>
// For programs that name the kernels' specs with only this header.
#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>
#include <rocm_ck/ops/fmha_fwd/spec.hpp>

#include <algorithm>
#include <tuple>

namespace rocm_ck {

/// Whether runAttention() would find its kernel. `where` is a device's name or a target ID. Starts
/// no runtime, and takes null for the tensors' pointers.
inline Availability queryAttention(const Catalog& catalog, const std::string& where,
                                   const Attention& attention) {
    return detail::fmha::operationOf(catalog, attention).query(where);
}

/// Queues forward, which writes `out`, and `lse` if that is given.
inline Status runAttention(const Catalog& catalog, Device device, const Attention& attention,
                           void* stream = nullptr) {
    return detail::fmha::operationOf(catalog, attention).runOnce(device, stream);
}

/// The answer for one of backward's three kernels that is missing, else for the main one.
inline Availability queryAttentionBackward(const Catalog& catalog, const std::string& where,
                                           const Attention& attention,
                                           const AttentionGradients& gradients) {
    return detail::fmha::operationOf(catalog, attention, &gradients).query(where);
}

/// The bytes that backward needs behind AttentionGradients::workspace, on any device.
inline long_index_t attentionWorkspaceSize(const Attention& attention,
                                           const AttentionGradients& gradients) {
    return detail::fmha::operationOf(Catalog(), attention, &gradients).workspaceSize();
}

/// Queues backward, after forward has written `out` and `lse`. It launches nothing unless all three
/// kernels are there and take their arguments. Without a workspace it allocates one, and then waits
/// for the stream.
inline Status runAttentionBackward(const Catalog& catalog, Device device,
                                   const Attention& attention, const AttentionGradients& gradients,
                                   void* stream = nullptr) {
    return detail::fmha::operationOf(catalog, attention, &gradients)
        .runOnce(device, stream, gradients.workspace, gradients.workspace_bytes);
}

} // namespace rocm_ck
