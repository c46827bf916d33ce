// Convolution and its gradients, pooling and img2col, each in one call. Tensors have PyTorch's
// order of dimensions, with one to three of them spatial, and any strides. See docs/convolution.md.
#pragma once

#include <rocm_ck/operation.hpp>
#include <rocm_ck/ops/conv/pool_spec.hpp>
#include <rocm_ck/ops/conv/types.hpp>

#include <limits>

namespace rocm_ck {

/// A number for each spatial dimension, or one for all of them, or none for the default.
using PerAxis = std::vector<int>;

struct ConvGeometry {
    PerAxis stride = {};
    PerAxis padding = {};
    PerAxis dilation = {};
    int groups = 1;
    PerAxis padding_end = {}; ///< if it differs from that at the beginning
};

/// The output is clamp(activation(convolution + bias + residual)).
struct ConvEpilogue {
    TypedTensor bias = {};
    TypedTensor residual = {}; ///< like the output, which it may be
    ConvActivation activation = ConvActivation::None;
    float clamp_min = -std::numeric_limits<float>::infinity();
    float clamp_max = std::numeric_limits<float>::infinity();
    TypedTensor relu_output = {}; ///< for dx only: x, if a ReLU gave it. dx is 0 wherever x is
};

/// x is [n, c, ...], w is [k, c / groups, ...] and y is [n, k, ...].
struct ConvCall {
    TypedTensor x, w, y;
    ConvGeometry geometry = {};
    ConvEpilogue epilogue = {};
};

/// This is also the transposed convolution of dy.
struct ConvBackwardDataCall {
    TypedTensor dy, w, dx;
    ConvGeometry geometry = {};
    ConvEpilogue epilogue = {};
};

struct ConvBackwardWeightCall {
    TypedTensor x, dy, dw;
    ConvGeometry geometry = {};
    void* workspace = nullptr; ///< without one, the call allocates it and waits for the stream
    long_index_t workspace_bytes = 0;
};

struct PoolCall {
    PoolOp op;
    TypedTensor x, y;
    PerAxis window;
    PerAxis stride = {}; ///< by default the window
    PerAxis padding = {};
    PerAxis dilation = {};
    bool ceil_mode = false;
    bool count_include_pad = true;
    TypedTensor indices = {}; ///< I64, like y: each maximum's place among its image's pixels
};

/// `columns` is [n, c, taps, windows].
struct Img2colCall {
    TypedTensor x, columns;
    PerAxis window;
    PerAxis stride = {};
    PerAxis padding = {};
    PerAxis dilation = {};
    PerAxis padding_end = {};
};

namespace detail::conv {

/// Binds tensors and sets scalars of fewer than three axes, as the last of the operation's three.
class Binder {
public:
    Binder(NamedOperation& operation, const TypedTensor& image)
        : operation_(operation), rank_(image.lengths.size()) {}

    const Binder& image(const char* name, TypedTensor tensor) const {
        const std::size_t rank = tensor.lengths.size();
        if (!tensor.isGiven())
            return *this;
        if (rank < 3 || rank > 5 || rank != rank_) {
            operation_.fail(std::string("'") + name + "' has " + std::to_string(rank) +
                            " dimensions, but takes " +
                            (rank == rank_ ? "3 to 5" : std::to_string(rank_)));
        } else if (tensor.strides.size() == rank) {
            tensor.lengths.insert(tensor.lengths.begin() + 2, 5 - rank, 1);
            tensor.strides.insert(tensor.strides.begin() + 2, 5 - rank, 0);
        }
        operation_.bind(name, tensor);
        return *this;
    }

    /// The axes that the tensors lack get `absent`.
    const Binder& axes(const std::string& name, const PerAxis& values, int absent) const {
        if (values.empty() || rank_ < 3 || rank_ > 5)
            return *this;
        if (values.size() != 1 && values.size() != rank_ - 2) {
            operation_.fail(name + " has " + std::to_string(values.size()) + " numbers, for " +
                            std::to_string(rank_ - 2) + " spatial dimensions");
            return *this;
        }
        for (std::size_t axis = 0; axis < 3; ++axis)
            operation_.set((name + '_' + "dhw"[axis]).c_str(),
                           axis + rank_ < 5 ? absent : values[(axis + rank_ - 5) % values.size()]);
        return *this;
    }

    const Binder& geometry(const ConvGeometry& given) const {
        operation_.set("groups", given.groups);
        return axes("stride", given.stride, 1)
            .axes("pad", given.padding, 0)
            .axes("pad_end", given.padding_end, 0)
            .axes("dilation", given.dilation, 1);
    }

    void epilogue(const ConvEpilogue& given) const {
        image("residual", given.residual).image("relu_output", given.relu_output);
        operation_.bind("bias", given.bias).set("activation", static_cast<int>(given.activation));
        operation_.set("clamp_min", given.clamp_min).set("clamp_max", given.clamp_max);
    }

private:
    NamedOperation& operation_;
    std::size_t rank_;
};

} // namespace detail::conv

inline NamedOperation operationOf(const Catalog& catalog, const ConvCall& call) {
    NamedOperation operation(catalog, "conv_fwd", {detail::fieldText("dtype", call.x.dtype)});
    const detail::conv::Binder bind(operation, call.x);
    bind.image("x", call.x).image("w", call.w).image("y", call.y);
    bind.geometry(call.geometry).epilogue(call.epilogue);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const ConvBackwardDataCall& call) {
    NamedOperation operation(catalog, "conv_bwd_data", {detail::fieldText("dtype", call.dy.dtype)});
    const detail::conv::Binder bind(operation, call.dy);
    bind.image("dy", call.dy).image("w", call.w).image("dx", call.dx);
    bind.geometry(call.geometry).epilogue(call.epilogue);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const ConvBackwardWeightCall& call) {
    NamedOperation operation(catalog, "conv_bwd_weight",
                             {detail::fieldText("dtype", call.x.dtype)});
    const detail::conv::Binder bind(operation, call.x);
    bind.image("x", call.x).image("dy", call.dy).image("dw", call.dw).geometry(call.geometry);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const PoolCall& call) {
    NamedOperation operation(
        catalog, "pool",
        {detail::fieldText("op", call.op), detail::fieldText("dtype", call.x.dtype)});
    const detail::conv::Binder bind(operation, call.x);
    bind.image("x", call.x).image("y", call.y).image("indices", call.indices);
    bind.axes("window", call.window, 1).axes("stride", call.stride, 1);
    bind.axes("pad", call.padding, 0).axes("dilation", call.dilation, 1);
    operation.set("ceil_mode", call.ceil_mode);
    if (call.op == PoolOp::Average)
        operation.set("count_include_pad", call.count_include_pad);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const Img2colCall& call) {
    NamedOperation operation(catalog, "img2col", {detail::fieldText("dtype", call.x.dtype)});
    if (call.columns.dtype != call.x.dtype)
        operation.fail(std::string("'columns' is ") + enumName(call.columns.dtype) +
                       ", but 'x' is " + enumName(call.x.dtype));
    const detail::conv::Binder bind(operation, call.x);
    bind.image("x", call.x).axes("window", call.window, 1).axes("stride", call.stride, 1);
    bind.axes("pad", call.padding, 0).axes("pad_end", call.padding_end, 0);
    bind.axes("dilation", call.dilation, 1);
    operation.bind("columns", call.columns);
    return operation;
}

// Each queues its operation. To ask first, use `operationOf(catalog, call).query(where)`.

inline Status runConv(const Catalog& catalog, Device device, const ConvCall& call,
                      void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runConvBackwardData(const Catalog& catalog, Device device,
                                  const ConvBackwardDataCall& call, void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runConvBackwardWeight(const Catalog& catalog, Device device,
                                    const ConvBackwardWeightCall& call, void* stream = nullptr) {
    NamedOperation operation = operationOf(catalog, call);
    if (call.workspace != nullptr)
        return operation.runOnce(device, stream, call.workspace, call.workspace_bytes);
    // Without a workspace few workgroups would run, so allocating one is much the faster way.
    if (Status prepared = operation.prepare(device, std::numeric_limits<long_index_t>::max());
        !prepared)
        return prepared;
    const long_index_t bytes = operation.workspaceSize();
    if (bytes == 0)
        return operation.run(nullptr, 0, stream);
    const auto owned = DeviceBuffer::allocate(device, static_cast<std::size_t>(bytes));
    if (!owned)
        return {owned.code(), owned.message()};
    const Status queued = operation.run(owned->data(), bytes, stream);
    const Status finished = device.synchronize(stream);
    return queued ? finished : queued;
}

inline Status runPool(const Catalog& catalog, Device device, const PoolCall& call,
                      void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runImg2col(const Catalog& catalog, Device device, const Img2colCall& call,
                         void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

} // namespace rocm_ck
