// Turns a Signature into a list of tensors whose dtype, rank and layout are known.
#pragma once

#include <rocm_ck/resolved_tensor.hpp>
#include <rocm_ck/rules.hpp>
#include <rocm_ck/signature.hpp>

#include <array>
#include <string_view>
#include <variant>

namespace rocm_ck {

template <class T>
concept BinaryOpLike = requires(const T& op) {
    op.lhs;
    op.rhs;
    op.out;
} && !requires(const T& op) { op.in; };

template <class T>
concept UnaryOpLike = requires(const T& op) {
    op.in;
    op.out;
} && !requires(const T& op) {
    op.lhs;
    op.rhs;
};

template <class F>
constexpr decltype(auto) visitOp(const Op& op, F&& visitor) {
    return std::visit(static_cast<F&&>(visitor), op);
}

struct ResolvedSignature {
    int num_tensors = 0;
    std::array<ResolvedTensor, kMaxTensors> tensors = {};
    int num_scalars = 0;
    std::array<Scalar, kMaxScalars> scalars = {};

    /// The position, or -1.
    constexpr int findTensor(std::string_view name) const {
        for (int i = 0; i < num_tensors; ++i)
            if (detail::at(tensors, i).name == name)
                return i;
        return -1;
    }
    constexpr int findScalar(std::string_view name) const {
        for (int i = 0; i < num_scalars; ++i)
            if (detail::at(scalars, i).name == name)
                return i;
        return -1;
    }

    consteval int tensorIndex(std::string_view name) const {
        if (findTensor(name) < 0)
            Rules{}.reject("tensor not found in the resolved signature");
        return findTensor(name);
    }
    consteval int scalarIndex(std::string_view name) const {
        if (findScalar(name) < 0)
            Rules{}.reject("scalar not found in the resolved signature");
        return findScalar(name);
    }

    consteval ResolvedTensor tensor(std::string_view name) const {
        return detail::at(tensors, tensorIndex(name));
    }
    consteval Scalar scalar(std::string_view name) const {
        return detail::at(scalars, scalarIndex(name));
    }
};

namespace detail {

/// The tensors that an op names: its inputs, then its output. None for an empty op.
struct Operands {
    int count = 0;
    std::string_view names[3] = {};

    constexpr std::string_view out() const { return names[count - 1]; }
};

constexpr Operands operandsOf(const Op& op) {
    return visitOp(op, []<class T>([[maybe_unused]] const T& typed) {
        if constexpr (BinaryOpLike<T>)
            return Operands{3, {typed.lhs, typed.rhs, typed.out}};
        else if constexpr (UnaryOpLike<T>)
            return Operands{2, {typed.in, typed.out, {}}};
        else
            return Operands{};
    });
}

/// The steps of resolve(), in the order that decides which mistake is reported.
class Resolver {
public:
    constexpr Resolver(const Signature& signature, ResolvedSignature& out, Rules rules)
        : signature_(signature), out_(out), rules_(rules) {}

    constexpr bool run() {
        return numberTensors() && applyOpImplications() && checkSingleProducers() && propagate() &&
               applyTensorEntries() && cascadeDtypes() && collectScalars() && checkNoCycle();
    }

private:
    struct Node {
        const Op* op = nullptr;
        int count = 0;
        int tensors[3] = {};

        constexpr int out() const { return tensors[count - 1]; }
    };

    constexpr ResolvedTensor& tensor(int index) { return at(out_.tensors, index); }

    constexpr bool findOrAdd(std::string_view name, int& index) {
        index = out_.findTensor(name);
        if (index >= 0)
            return true;
        if (out_.num_tensors == kMaxTensors)
            return rules_.reject("too many distinct tensor names for kMaxTensors", "'", name,
                                 "' is beyond the limit of ", kMaxTensors);
        index = out_.num_tensors++;
        tensor(index) = {.name = name, .dtype = DataType::FP32, .rank = 0, .layout = Layout::Auto};
        return true;
    }

    constexpr bool numberTensors() {
        for (int position = 0; position < kMaxOps; ++position) {
            const Op& op = at(signature_.ops, position);
            if (op.index() == 0)
                continue;
            const Operands operands = operandsOf(op);
            Node& node = nodes_[num_nodes_++];
            node = {&op, operands.count, {}};
            for (int i = 0; i < operands.count; ++i) {
                if (operands.names[i].empty())
                    return rules_.reject("operator slot has empty tensor name", "op ", position);
                if (!findOrAdd(operands.names[i], node.tensors[i]))
                    return false;
            }
        }
        return true;
    }

    constexpr bool imply(int index, int rank, Layout layout) {
        ResolvedTensor& known = tensor(index);
        if (known.rank != 0 && known.rank != rank)
            return rules_.reject("conflicting rank for tensor", "'", known.name, "': ", known.rank,
                                 " and ", rank);
        if (known.layout != Layout::Auto && known.layout != layout)
            return rules_.reject("conflicting layout for tensor", "'", known.name,
                                 "': ", known.layout, " and ", layout);
        known.rank = rank;
        known.layout = layout;
        return true;
    }

    constexpr bool giveDtype(int index, DataType dtype) {
        if (has_dtype_[index] && tensor(index).dtype != dtype)
            return rules_.reject("conflicting dtype for tensor", "'", tensor(index).name,
                                 "': ", tensor(index).dtype, " and ", dtype);
        has_dtype_[index] = true;
        tensor(index).dtype = dtype;
        return true;
    }

    constexpr bool applyGemm(const Node& node, const GemmOp& gemm) {
        if (!imply(node.tensors[0], 2, Layout::Row) || !imply(node.tensors[1], 2, Layout::Col) ||
            !imply(node.tensors[2], 2, Layout::Row))
            return false;
        int offsets = 0;
        return gemm.group_offsets.empty() ||
               (findOrAdd(gemm.group_offsets, offsets) && imply(offsets, 1, Layout::Row) &&
                giveDtype(offsets, DataType::I32));
    }

    constexpr bool declaresScalar(std::string_view name) const {
        for (const Scalar& scalar : signature_.scalars)
            if (!name.empty() && scalar.name == name)
                return true;
        return false;
    }

    constexpr bool applyOpImplications() {
        for (int i = 0; i < num_nodes_; ++i) {
            const Op& op = *nodes_[i].op;
            if (std::holds_alternative<GemmOp>(op) && !applyGemm(nodes_[i], std::get<GemmOp>(op)))
                return false;
            if (std::holds_alternative<ScaleOp>(op) && !declaresScalar(std::get<ScaleOp>(op).scale))
                return rules_.reject("ScaleOp.scale references undeclared Scalar", "'",
                                     std::get<ScaleOp>(op).scale, "'");
        }
        return true;
    }

    constexpr bool checkSingleProducers() {
        for (int i = 0; i < num_nodes_; ++i)
            for (int j = 0; j < i; ++j)
                if (nodes_[i].out() == nodes_[j].out())
                    return rules_.reject("tensor name produced by multiple operators", "'",
                                         tensor(nodes_[i].out()).name, "'");
        return true;
    }

    constexpr bool propagateThrough(const Node& node, bool& changed) {
        int source = 0;
        while (source < node.count && tensor(node.tensors[source]).rank == 0)
            ++source;
        if (source == node.count)
            return true;
        const int rank = tensor(node.tensors[source]).rank;
        const Layout layout = tensor(node.tensors[source]).layout;
        for (int i = 0; i < node.count; ++i) {
            changed = changed || tensor(node.tensors[i]).rank == 0;
            if (!imply(node.tensors[i], rank, layout))
                return false;
        }
        return true;
    }

    constexpr bool propagate() {
        for (bool changed = true; changed;) {
            changed = false;
            for (int i = 0; i < num_nodes_; ++i)
                if (!std::holds_alternative<GemmOp>(*nodes_[i].op) &&
                    !propagateThrough(nodes_[i], changed))
                    return false;
        }
        return true;
    }

    constexpr bool applyQuantization(int index, const Quantization& quantize) {
        if (quantize.scale_name.empty())
            return rules_.reject("Tensor.quantize has empty scale_name", "tensor '",
                                 tensor(index).name, "'");
        tensor(index).quantize =
            ResolvedQuantization{quantize.scale_name, quantize.scale_dtype, quantize.group_size,
                                 quantize.block_size, quantize.zero_points};
        int scale = 0;
        return findOrAdd(quantize.scale_name, scale) && giveDtype(scale, quantize.scale_dtype) &&
               imply(scale, 2, Layout::Row);
    }

    constexpr bool applyTensorEntry(const Tensor& entry) {
        if (entry.name.empty())
            return !(entry.dtype || entry.rank != 0 || entry.layout != Layout::Auto ||
                     entry.quantize) ||
                   rules_.reject("Tensor entry has metadata but no name");
        int index = 0;
        if (!findOrAdd(entry.name, index))
            return false;
        if (entry.dtype) {
            tensor(index).dtype = *entry.dtype;
            has_dtype_[index] = true;
        }
        if (entry.rank != 0)
            tensor(index).rank = entry.rank;
        if (entry.layout != Layout::Auto)
            tensor(index).layout = entry.layout;
        return !entry.quantize || applyQuantization(index, *entry.quantize);
    }

    constexpr bool applyTensorEntries() {
        for (const Tensor& entry : signature_.tensors)
            if (!applyTensorEntry(entry))
                return false;
        return true;
    }

    constexpr bool cascadeDtypes() {
        for (int i = 0; i < out_.num_tensors; ++i) {
            if (has_dtype_[i])
                continue;
            if (!signature_.dtype)
                return rules_.reject("tensor dtype unresolvable: set it or Signature::dtype", "'",
                                     tensor(i).name, "'");
            tensor(i).dtype = *signature_.dtype;
        }
        return true;
    }

    constexpr bool collectScalars() {
        for (const Scalar& scalar : signature_.scalars) {
            if (scalar.name.empty())
                continue;
            if (out_.findScalar(scalar.name) >= 0)
                return rules_.reject("duplicate scalar name in Signature", "'", scalar.name, "'");
            at(out_.scalars, out_.num_scalars++) = scalar;
        }
        return true;
    }

    /// Ops may be listed in any order, so this follows dependencies, not positions.
    constexpr bool checkNoCycle() {
        unsigned depends_on[kMaxTensors] = {};
        for (int round = 0; round < num_nodes_; ++round)
            for (int i = 0; i < num_nodes_; ++i) {
                const Node& node = nodes_[i];
                for (int input = 0; input + 1 < node.count; ++input)
                    depends_on[node.out()] |=
                        1U << node.tensors[input] | depends_on[node.tensors[input]];
                if ((depends_on[node.out()] >> node.out() & 1U) != 0)
                    return rules_.reject("operators form a cycle", "'", tensor(node.out()).name,
                                         "' depends on itself");
            }
        return true;
    }

    const Signature& signature_;
    ResolvedSignature& out_;
    Rules rules_;
    int num_nodes_ = 0;
    Node nodes_[kMaxOps] = {};
    bool has_dtype_[kMaxTensors] = {};
};

} // namespace detail

/// resolve() for any time: a mistake comes back as a message.
constexpr Checked<ResolvedSignature> tryResolve(const Signature& signature) {
    Checked<ResolvedSignature> result;
    detail::Resolver(signature, result.value, Rules(result.verdict)).run();
    return result;
}

consteval ResolvedSignature resolve(const Signature& signature) {
    ResolvedSignature resolved;
    detail::Resolver(signature, resolved, Rules{}).run();
    return resolved;
}

} // namespace rocm_ck
