// The model as lists of operations on one device.
#pragma once

#include "model.hpp"

#include <rocm_ck/decoding.hpp>
#include <rocm_ck/moe.hpp>
#include <rocm_ck/operators.hpp>

#include <numeric>
#include <optional>

using rocm_ck::TypedTensor;
using enum rocm_ck::DataType;

inline constexpr int kPageSize = 16;

/// Owns packed tensors. Without a device they have only their shapes, which is enough to ask
/// whether there are kernels for them.
class Memory {
public:
    explicit Memory(std::optional<rocm_ck::Device> device) : device_(device) {}

    /// Full of NaN, or of -1, so that reading what was never written is noticed.
    TypedTensor make(rocm_ck::DataType dtype, const std::vector<std::int64_t>& lengths) {
        TypedTensor tensor{nullptr, dtype, lengths, std::vector<std::int64_t>(lengths.size(), 1)};
        for (std::size_t i = lengths.size(); i-- > 1;)
            tensor.strides[i - 1] = tensor.strides[i] * lengths[i];
        if (device_) {
            const std::vector<std::uint8_t> bytes(countOf(tensor) * dataTypeBits(dtype) / 8, 0xff);
            tensor.data =
                buffers_.emplace_back(rocm_ck::DeviceBuffer::copyOf(*device_, bytes).value())
                    .data();
        }
        return tensor;
    }

    template <class T>
    TypedTensor make(rocm_ck::DataType dtype, const std::vector<std::int64_t>& lengths,
                     const std::vector<T>& values) {
        TypedTensor tensor = make(dtype, lengths);
        write(tensor, values);
        return tensor;
    }

    template <class T>
    void write(const TypedTensor& tensor, const std::vector<T>& values) const {
        if (device_)
            rocm_ck::Status(rocm_ck_upload(device_->id(), const_cast<void*>(tensor.data),
                                           values.data(), values.size() * sizeof(T)))
                .orThrow();
    }

    template <class T>
    std::vector<T> read(const TypedTensor& tensor) const {
        std::vector<T> values(countOf(tensor));
        if (device_)
            rocm_ck::Status(rocm_ck_download(device_->id(), values.data(), tensor.data,
                                             values.size() * sizeof(T)))
                .orThrow();
        return values;
    }

private:
    static std::size_t countOf(const TypedTensor& tensor) {
        return static_cast<std::size_t>(tensor.lengths[0] * tensor.strides[0]);
    }

    std::optional<rocm_ck::Device> device_;
    std::vector<rocm_ck::DeviceBuffer> buffers_;
};

/// One pass through the model. What changes from one run to the next lies in device memory, so it
/// is prepared once, and could be captured in a graph.
struct Pass {
    struct Step {
        const char* name;
        rocm_ck::NamedOperation operation;
    };

    std::vector<Step> steps;
    std::vector<TypedTensor> experts; ///< that each layer's router chose
    TypedTensor workspace;

    void prepare(rocm_ck::Device device, Memory& memory) {
        std::int64_t bytes = 16;
        for (Step& step : steps) {
            step.operation.prepare(device).orThrow();
            bytes = std::max(bytes, step.operation.workspaceSize());
        }
        workspace = memory.make(U8, {bytes});
    }

    void run() {
        for (Step& step : steps)
            step.operation.run(const_cast<void*>(workspace.data), workspace.lengths[0]).orThrow();
    }
};

/// The weights and caches for a batch of sequences.
class Engine {
public:
    TypedTensor lengths; ///< of each sequence, with the tokens of the pass that is about to run
    TypedTensor logits;  ///< of each sequence's next token
    TypedTensor next;    ///< the likeliest

    Engine(rocm_ck::Catalog catalog, Memory& memory, const Weights& weights, int sequences,
           int longest)
        : lengths(memory.make(I32, {sequences})),
          logits(memory.make(BF16, {sequences, kVocabulary})), next(memory.make(I32, {sequences})),
          catalog_(std::move(catalog)), memory_(memory),
          embedding_(memory.make(BF16, {kVocabulary, kHidden}, weights.embedding.bits)),
          norm_(vector(weights.norm)), head_(projection(weights.head)),
          partials_(memory.make(U8, {1 << 18})) {
        // Sequences take turns at the pages, from the last one down.
        const int entries = (longest + kPageSize - 1) / kPageSize;
        const int pages = sequences * entries;
        std::vector<int> table(pages);
        for (int i = 0; i < pages; ++i)
            table[i] = pages - 1 - (i % entries * sequences + i / entries);
        page_table_ = memory.make(I32, {sequences, entries}, table);
        for (const LayerWeights& w : weights.layers)
            layers_.push_back(
                {vector(w.attention_norm), projection(w.qkv), projection(w.out),
                 vector(w.experts_norm), projection(w.router),
                 memory.make(BF16, {kExperts, 2 * kIntermediate, kHidden}, w.gate_up.bits),
                 memory.make(BF16, {kExperts, kHidden, kIntermediate}, w.down.bits),
                 memory.make(BF16, {pages, kPageSize, kKeyHeads, kHeadSize}),
                 memory.make(BF16, {pages, kPageSize, kKeyHeads, kHeadSize})});
    }

    /// `tokens` has `counts[s]` new ones of each sequence s in turn.
    Pass passOver(const TypedTensor& tokens, const std::vector<int>& counts) {
        using namespace rocm_ck;
        const std::int64_t rows = tokens.lengths[0];
        std::vector<int> starts{0};
        std::vector<int> lasts;
        for (const int count : counts) {
            starts.push_back(starts.back() + count);
            lasts.push_back(starts.back() - 1);
        }
        const TypedTensor query_starts = memory_.make(I32, {std::ssize(starts)}, starts);
        const TypedTensor stream = memory_.make(BF16, {rows, kHidden});
        const TypedTensor normed = memory_.make(BF16, {rows, kHidden});
        const TypedTensor change = memory_.make(BF16, {rows, kHidden});
        const TypedTensor qkv = memory_.make(BF16, {rows, (kHeads + 2 * kKeyHeads) * kHeadSize});
        const TypedTensor mixed = memory_.make(BF16, {rows, kHeads * kHeadSize});
        const TypedTensor routing = memory_.make(BF16, {rows, kExperts});
        const TypedTensor shares = memory_.make(FP32, {rows, kTopk});
        const TypedTensor last = memory_.make(BF16, {std::ssize(lasts), kHidden});
        const TypedTensor q = heads(qkv, 0, kHeads);

        Pass pass;
        const auto add = [&](const char* name, const auto& call) {
            pass.steps.push_back({name, operationOf(catalog_, call)});
        };
        const auto addAndNorm = [&](const TypedTensor& weight) {
            add("add, norm",
                RowwiseCall{
                    RowwiseOp::RmsNorm, change, normed, weight, {}, kEpsilon, stream, stream});
        };
        add("embedding", EmbeddingCall{embedding_, tokens, stream});
        add("norm",
            RowwiseCall{
                RowwiseOp::RmsNorm, stream, normed, layers_[0].attention_norm, {}, kEpsilon});
        for (const Layer& layer : layers_) {
            const KvCache cache{layer.keys, layer.values, lengths, page_table_, query_starts};
            const TypedTensor experts = pass.experts.emplace_back(memory_.make(I32, {rows, kTopk}));
            add("q, k, v", GemmCall{normed, layer.qkv, qkv});
            add("append",
                AppendCall{heads(qkv, kHeads, kKeyHeads), heads(qkv, kHeads + kKeyHeads, kKeyHeads),
                           cache, Rotary{.theta = kTheta}, q, q});
            add("attention", PagedAttentionCall{.q = q,
                                                .out = heads(mixed, 0, kHeads),
                                                .cache = cache,
                                                .workspace = const_cast<void*>(partials_.data),
                                                .workspace_bytes = partials_.lengths[0]});
            add("output", GemmCall{mixed, layer.out, change});
            addAndNorm(layer.experts_norm);
            add("router", GemmCall{normed, layer.router, routing});
            add("top k", TopkSoftmaxCall{routing, shares, experts, true});
            add("experts",
                FusedMoeCall{normed, change, experts, shares, layer.gate_up, layer.down});
            addAndNorm(&layer == &layers_.back() ? norm_ : (&layer)[1].attention_norm);
        }
        add("last rows",
            EmbeddingCall{normed, memory_.make(I32, {std::ssize(lasts)}, lasts), last});
        add("logits", GemmCall{last, head_, logits});
        add("argmax", ReduceCall{ReduceOp::ArgMax, logits, next});
        return pass;
    }

private:
    struct Layer {
        TypedTensor attention_norm, qkv, out, experts_norm, router, gate_up, down, keys, values;
    };

    TypedTensor vector(const Matrix& row) { return memory_.make(BF16, {row.cols}, row.bits); }

    /// As the rhs of a GEMM: [inputs, outputs].
    TypedTensor projection(const Matrix& weight) {
        return {memory_.make(BF16, {weight.rows, weight.cols}, weight.bits).data,
                BF16,
                {weight.cols, weight.rows},
                {1, weight.cols}};
    }

    /// Some of the heads that lie side by side in each row.
    static TypedTensor heads(const TypedTensor& rows, int first, int count) {
        const auto* data = static_cast<const std::uint16_t*>(rows.data);
        return {data != nullptr ? data + first * kHeadSize : nullptr,
                BF16,
                {rows.lengths[0], count, kHeadSize},
                {rows.strides[0], kHeadSize, 1}};
    }

    rocm_ck::Catalog catalog_;
    Memory& memory_;
    TypedTensor embedding_, norm_, head_, partials_, page_table_;
    std::vector<Layer> layers_;
};
