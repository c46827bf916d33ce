// One attention problem with random inputs, on a device and as the reference takes it.
#pragma once

#include "base/text.hpp"
#include "check/fmha/reference.hpp"
#include "ops/fmha/steps.hpp"

#include <rocm_ck/attention_types.hpp>

#include <deque>
#include <string>

namespace rocm_ck::host::fmha {

struct SequenceLengths {
    int queries, keys;
};

struct TrialShape {
    std::vector<SequenceLengths> sequences; ///< all alike, unless the mode is GROUP
    int heads_q = 1;
    int heads_k = 1;
    int hdim_q = 0;
    int hdim_v = 0;
    /// Heads inside rows, gaps between rows and between sequences, and a bias that is broadcast.
    bool awkward = false;
    bool misalign_q = false;
    bool misalign_v = false;

    std::string str() const {
        std::vector<std::string> sizes;
        sizes.reserve(sequences.size());
        for (const auto [queries, keys] : sequences)
            sizes.push_back(cat(queries, "x", keys));
        return join(sizes, "+");
    }
};

/// Where one sequence lies in a tensor.
struct Place {
    int batch, first_row;
};

/// [batch, head, row, column, split], all poison until it is filled.
class TrialTensor {
public:
    TrialTensor(std::string name, DataType dtype, const Shape& lengths, bool awkward, bool misalign)
        : name_(std::move(name)), lengths_(lengths),
          strides_(stridesFor(lengths, awkward, misalign)),
          data_(dtype, strides_[4] * std::max(lengths[4], 1), misalign ? 1 : 0) {}

    TestTensor& data() { return data_; }
    const Strides& strides() const { return strides_; }

    long_index_t index(Place place, int head, int row, int col, int split = 0) const {
        return place.batch * strides_[0] + head * strides_[1] +
               (place.first_row + row) * strides_[2] + col * strides_[3] + split * strides_[4];
    }

    /// Rounds `values` to the dtype in place, and stores them.
    void fill(Place place, Cube<double>& values, int split = 0) {
        values.forEach([&](int head, int row, int col) {
            const long_index_t at = index(place, head, row, col, split);
            data_.set(at, values(head, row, col));
            values(head, row, col) = data_.get(at);
        });
    }

    TensorArg upload(Device device) { return {data_.upload(device), lengths_, strides_}; }

    /// For one from Trial::perHead().
    TensorArg uploadAsList(Device device) {
        return {data_.upload(device), makeShape(lengths_[1]), makeStrides(strides_[1])};
    }

    /// Compares the sum of the first splits, and poisons what it has seen.
    void compare(Place place, const Cube<Bounded>& expected, int splits = 1) {
        expected.forEach([&](int head, int row, int col) {
            double actual = 0;
            for (int split = 0; split < splits; ++split) {
                actual += data_.get(index(place, head, row, col, split));
                data_.poison(index(place, head, row, col, split));
            }
            const Bounded& wanted = expected(head, row, col);
            if (!wanted.accepts(actual) && difference_.empty())
                difference_ =
                    cat(name_, "[", place.batch, ", ", head, ", ", place.first_row + row, ", ", col,
                        "] is ", actual, ", not ", wanted.value, " +- ", wanted.error);
        });
    }

    /// After every comparison: the first difference, or nothing.
    std::string difference() const {
        if (difference_.empty() && !data_.isAllPoison())
            return cat("it wrote outside ", name_);
        return difference_;
    }

private:
    static Strides stridesFor(const Shape& lengths, bool awkward, bool misalign) {
        const long_index_t cols = std::max(lengths[3], 1);
        const long_index_t row = awkward ? detail::ceilDiv(cols, 8) * 8 + (misalign ? 9 : 8) : cols;
        const long_index_t heads = std::max(lengths[1], 1);
        const long_index_t rows = std::max(lengths[2], 1);
        const long_index_t sequence = heads * rows * row;
        return makeStrides(sequence, awkward ? row : rows * row, awkward ? heads * row : row, 1,
                           std::max(lengths[0], 1) * sequence);
    }

    std::string name_;
    Shape lengths_;
    Strides strides_;
    TestTensor data_;
    std::string difference_;
};

/// Takes the options from an Attention, and completes it with tensors.
class Trial {
public:
    struct Sequence {
        SequenceInputs inputs;
        Place queries, keys;
    };

    Attention attention;
    AttentionGradients gradients;
    std::vector<Sequence> sequences;

    Trial(Device device, const Attention& options, TrialShape shape, std::uint64_t seed)
        : attention(options), device_(device), shape_(std::move(shape)), random_(seed) {
        // Scores then spread by about 1.3, so that every key matters and none swamps the rest.
        attention.scale = 4 / std::sqrt(static_cast<float>(shape_.hdim_q));
        placeSequences();
        attention.q = input(likeQ("Q", attention.dtype), &SequenceInputs::q, &Sequence::queries);
        attention.k = input(likeK("K"), &SequenceInputs::k, &Sequence::keys);
        attention.v = input(likeV("V"), &SequenceInputs::v, &Sequence::keys);
        gradients.d_out = input(likeOut("dO"), &SequenceInputs::d_out, &Sequence::queries);
        if (attention.bias_type == FmhaBiasType::ELEMENTWISE)
            addBias();
        if (attention.bias_type == FmhaBiasType::ALIBI)
            addSlopes();
    }

    /// Of several heads, the first has none.
    void addSinks() {
        std::vector<float> sinks{-std::numeric_limits<float>::infinity()};
        for (int head = 1; head < shape_.heads_q; ++head)
            sinks.push_back(3 - static_cast<float>(head));
        sinks[0] = shape_.heads_q > 1 ? sinks[0] : 4;
        for (Sequence& sequence : sequences)
            sequence.inputs.sinks.assign(sinks.begin(), sinks.end());
        attention.sinks = list(sinks);
    }

    TrialTensor& likeQ(const char* name, DataType dtype, int splits = 0) {
        return add(name, dtype, makeShape(batch_, shape_.heads_q, queries_, shape_.hdim_q, splits),
                   shape_.misalign_q);
    }
    TrialTensor& likeK(const char* name) {
        return add(name, attention.dtype, makeShape(batch_, shape_.heads_k, keys_, shape_.hdim_q),
                   shape_.misalign_q);
    }
    TrialTensor& likeV(const char* name) {
        return add(name, attention.dtype, makeShape(batch_, shape_.heads_k, keys_, shape_.hdim_v),
                   shape_.misalign_v);
    }
    TrialTensor& likeOut(const char* name) {
        return add(name, attention.dtype,
                   makeShape(batch_, shape_.heads_q, queries_, shape_.hdim_v), shape_.misalign_v);
    }
    TrialTensor& perQuery(const char* name) {
        return add(name, DataType::FP32, makeShape(batch_, shape_.heads_q, queries_),
                   shape_.awkward);
    }
    /// Its heads come second, as the others' do.
    TrialTensor& perHead(const char* name) {
        return add(name, DataType::FP32, makeShape(1, shape_.heads_q, 1), shape_.awkward);
    }
    TrialTensor& likeScores(const char* name, DataType dtype) {
        return add(name, dtype, makeShape(batch_, shape_.heads_q, queries_, most_keys_),
                   shape_.awkward);
    }

    Cube<double> randomCube(int heads, int rows, int cols) {
        Cube<double> cube(heads, rows, cols);
        for (double& value : cube.values)
            value = std::ldexp(static_cast<double>(random_() >> 11), -52) - 1;
        return cube;
    }

    /// A list in device memory.
    template <class T>
    TensorArg list(const std::vector<T>& values) {
        lists_.push_back(DeviceBuffer::copyOf(device_, values).value());
        return {lists_.back().data(), makeShape(static_cast<index_t>(values.size())),
                makeStrides(1)};
    }

    /// The whole operation's, for the functions of steps.hpp.
    Args args() const {
        using namespace slots;
        const AttentionSequences& lists = attention.sequences;
        const auto listOf = [](const index_t* entries, index_t count) {
            return TensorArg{entries, makeShape(count), makeStrides(1)};
        };
        Args all{};
        for (const auto& [slot, tensor] : std::initializer_list<std::pair<int, TensorArg>>{
                 {Q, attention.q},
                 {K, attention.k},
                 {V, attention.v},
                 {O, attention.out},
                 {LSE, attention.lse},
                 {BIAS, attention.bias},
                 {DO, gradients.d_out},
                 {DQ, gradients.d_q},
                 {DK, gradients.d_k},
                 {DV, gradients.d_v},
                 {DBIAS, gradients.d_bias},
                 {SINKS, attention.sinks},
                 {DSINKS, gradients.d_sinks},
                 {SEQSTART_Q, listOf(lists.starts_q, lists.count + 1)},
                 {SEQSTART_K, listOf(lists.starts_k, lists.count + 1)},
                 {SEQLEN_Q, listOf(lists.lengths_q, lists.count)},
                 {SEQLEN_K, listOf(lists.lengths_k, lists.count)}})
            detail::at(all.tensors, slot) = tensor;
        all.scalars[RAW_SCALE].f32 = attention.scale;
        all.scalars[RP_UNDROP].f32 = 1 - attention.dropout.probability;
        all.scalars[DROP_SEED].u64 = attention.dropout.seed;
        all.scalars[DROP_OFFSET].u64 = attention.dropout.offset;
        all.scalars[WINDOW_SIZE_LEFT].i32 = attention.window_left;
        all.scalars[WINDOW_SIZE_RIGHT].i32 =
            attention.mask == FmhaMaskType::GENERIC ? attention.window_right : 0;
        all.scalars[MASK_TYPE].i32 = static_cast<int>(attention.mask);
        all.scalars[SOFTCAP].f32 = attention.softcap;
        return all;
    }

    /// Waits for the device, and fetches every tensor.
    void download() {
        device_.synchronize().orThrow();
        for (TrialTensor& tensor : tensors_)
            tensor.data().download();
    }

private:
    TrialTensor& add(const char* name, DataType dtype, const Shape& lengths, bool misalign) {
        return tensors_.emplace_back(name, dtype, lengths, shape_.awkward, misalign);
    }

    SequenceInputs randomInputs(SequenceLengths lengths) {
        const bool causal = attention.mask == FmhaMaskType::TOP_LEFT_CAUSAL ||
                            attention.mask == FmhaMaskType::BOTTOM_RIGHT_CAUSAL;
        return {.dtype = attention.dtype,
                .scale = attention.scale,
                .top_left = attention.mask == FmhaMaskType::TOP_LEFT_CAUSAL,
                .window_left = attention.window_left,
                .window_right = causal ? 0 : attention.window_right,
                .keep_probability = 1 - attention.dropout.probability,
                .seed = attention.dropout.seed,
                .offset = attention.dropout.offset,
                .number = static_cast<int>(sequences.size()),
                .q = randomCube(shape_.heads_q, lengths.queries, shape_.hdim_q),
                .k = randomCube(shape_.heads_k, lengths.keys, shape_.hdim_q),
                .v = randomCube(shape_.heads_k, lengths.keys, shape_.hdim_v),
                .d_out = randomCube(shape_.heads_q, lengths.queries, shape_.hdim_v),
                .softcap = attention.softcap};
    }

    void placeSequences() {
        const bool grouped = attention.mode == FmhaMode::GROUP;
        const int gap = grouped && shape_.awkward ? 3 : 0;
        std::vector<index_t> starts_q{0}, starts_k{0}, lengths_q, lengths_k;
        for (const SequenceLengths lengths : shape_.sequences) {
            const int number = static_cast<int>(sequences.size());
            sequences.push_back({randomInputs(lengths),
                                 grouped ? Place{0, starts_q.back()} : Place{number, 0},
                                 grouped ? Place{0, starts_k.back()} : Place{number, 0}});
            starts_q.push_back(starts_q.back() + lengths.queries + gap);
            starts_k.push_back(starts_k.back() + lengths.keys + gap);
            lengths_q.push_back(lengths.queries);
            lengths_k.push_back(lengths.keys);
            most_keys_ = std::max(most_keys_, lengths.keys);
        }
        const auto count = static_cast<index_t>(sequences.size());
        batch_ = grouped ? 1 : count;
        queries_ = grouped ? starts_q.back() : lengths_q[0];
        keys_ = grouped ? starts_k.back() : lengths_k[0];
        const auto upload = [&](const std::vector<index_t>& values) {
            return static_cast<const index_t*>(list(values).ptr);
        };
        if (grouped)
            attention.sequences = {count, upload(starts_q), upload(starts_k),
                                   gap > 0 ? upload(lengths_q) : nullptr,
                                   gap > 0 ? upload(lengths_k) : nullptr};
    }

    TensorArg input(TrialTensor& tensor, Cube<double> SequenceInputs::* values,
                    Place Sequence::* place) {
        for (Sequence& sequence : sequences)
            tensor.fill(sequence.*place, sequence.inputs.*values);
        return tensor.upload(device_);
    }

    /// A bias of minus infinity hides all of the second row, and some keys of the others.
    void addBias() {
        for (Sequence& sequence : sequences) {
            Cube<double>& bias = sequence.inputs.bias;
            bias = randomCube(shape_.heads_q, sequence.inputs.q.rows, sequence.inputs.k.rows);
            bias.forEach([&](int head, int row, int col) {
                if (row == 1 || bias(head, row, col) < -0.9)
                    bias(head, row, col) = -kInfinity;
                if (shape_.awkward)
                    bias(head, row, col) = bias(0, row, col);
            });
        }
        attention.bias =
            input(likeScores("bias", attention.dtype), &SequenceInputs::bias, &Sequence::queries);
        if (shape_.awkward)
            attention.bias.strides[1] = 0;
    }

    void addSlopes() {
        std::vector<float> slopes;
        for (Sequence& sequence : sequences)
            for (const double unit : randomCube(shape_.heads_q, 1, 1).values) {
                slopes.push_back(static_cast<float>((unit + 1.5) / 16));
                sequence.inputs.slopes.push_back(slopes.back());
            }
        attention.bias = {list(slopes).ptr,
                          makeShape(static_cast<index_t>(sequences.size()), shape_.heads_q),
                          makeStrides(shape_.heads_q, 1)};
    }

    Device device_;
    TrialShape shape_;
    std::mt19937_64 random_;
    index_t batch_ = 0, queries_ = 0, keys_ = 0, most_keys_ = 0;
    std::deque<TrialTensor> tensors_;
    std::vector<DeviceBuffer> lists_;
};

/// Over all sequences.
inline Cube<Bounded> sinkGradients(const std::vector<Backward>& sequences) {
    Cube<Bounded> sums(sequences.at(0).d_sinks.heads, 1, 1);
    for (const Backward& one : sequences)
        for (std::size_t head = 0; head < sums.values.size(); ++head)
            sums.values[head].addProduct(one.d_sinks.values[head], 1,
                                         static_cast<int>(sequences.size()));
    return sums;
}

inline std::string firstDifference(std::initializer_list<const TrialTensor*> outputs) {
    for (const TrialTensor* output : outputs)
        if (std::string difference = output->difference(); !difference.empty())
            return difference;
    return {};
}

} // namespace rocm_ck::host::fmha
