// Attention in one call, forward or backward. docs/attention.md explains the layouts and options.
#pragma once

#include <rocm_ck/detail/attention_launches.hpp>

namespace rocm_ck {

/// Whether runAttention() would find its kernel. `where` is a device's name or a target ID. Starts
/// no runtime, and takes null for the tensors' pointers.
inline Availability queryAttention(const Catalog& catalog, const std::string& where,
                                   const Attention& attention) {
    return detail::fmha::forwardLaunch(attention).query(catalog, where);
}

/// Queues forward, which writes `out`, and `lse` if that is given.
inline Status runAttention(const Catalog& catalog, Device device, const Attention& attention,
                           void* stream = nullptr) {
    return detail::fmha::runAll(catalog, device, stream, detail::fmha::forwardLaunch(attention));
}

/// The answer for one of backward's three kernels that is missing, else for the main one.
inline Availability queryAttentionBackward(const Catalog& catalog, const std::string& where,
                                           const Attention& attention,
                                           const AttentionGradients& gradients) {
    const detail::fmha::Workspace workspace(attention, gradients, nullptr);
    const auto [row_sums, main, convert] = backwardLaunches(attention, gradients, workspace);
    Availability answer = main.query(catalog, where);
    for (const Availability& other :
         {row_sums.query(catalog, where), convert.query(catalog, where)})
        if (answer && !other)
            answer = other;
    return answer;
}

/// The bytes that backward needs behind AttentionGradients::workspace, on any device.
inline long_index_t attentionWorkspaceSize(const Attention& attention,
                                           const AttentionGradients& gradients) {
    return detail::fmha::Workspace(attention, gradients, nullptr).bytes;
}

/// Queues backward, after forward has written `out` and `lse`. It launches nothing unless all three
/// kernels are there and take their arguments. Without a workspace it allocates one, and then waits
/// for the stream.
inline Status runAttentionBackward(const Catalog& catalog, Device device,
                                   const Attention& attention, const AttentionGradients& gradients,
                                   void* stream = nullptr) {
    const auto run = [&](void* memory) {
        const detail::fmha::Workspace workspace(attention, gradients, memory);
        const auto [row_sums, main, convert] = backwardLaunches(attention, gradients, workspace);
        return detail::fmha::runAll(catalog, device, stream, row_sums, main, convert);
    };
    const long_index_t bytes = attentionWorkspaceSize(attention, gradients);
    if (gradients.workspace == nullptr) {
        const auto owned = DeviceBuffer::allocate(device, static_cast<std::size_t>(bytes));
        if (!owned)
            return {owned.code(), owned.message()};
        const Status queued = run(owned->data());
        const Status finished = device.synchronize(stream);
        return queued ? finished : queued;
    }
    if (gradients.workspace_bytes < bytes ||
        reinterpret_cast<std::uintptr_t>(gradients.workspace) % 16 != 0)
        return {ROCM_CK_INVALID_ARGUMENT, "attention backward needs a workspace of " +
                                              std::to_string(bytes) + " bytes, aligned to 16"};
    return run(gradients.workspace);
}

} // namespace rocm_ck
