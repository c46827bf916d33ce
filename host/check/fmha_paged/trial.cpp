#include "check/fmha_paged/trial.hpp"

#include "check/fmha_paged/reference.hpp"

#include <numeric>

namespace rocm_ck::host::fmha_paged {
namespace {

using enum DataType;

constexpr Estimate kUntouched{std::numeric_limits<double>::quiet_NaN()};
/// Small enough that every pair turns noticeably in a short sequence.
constexpr double kTablesTheta = 50;

Numbers rowOf(const fmha::Cube<double>& cube, int head, int row) {
    return {&cube(head, row, 0), &cube(head, row, 0) + cube.cols};
}

Estimates rowOf(const fmha::Cube<fmha::Bounded>& cube, int head, int row) {
    Estimates estimates;
    for (int col = 0; col < cube.cols; ++col)
        estimates.push_back({cube(head, row, col).value, cube(head, row, col).error});
    return estimates;
}

Estimates rotated(const Numbers& head, int position, const RotationOptions& options) {
    const Rotary& rotary = options.rotary;
    return referenceRotation(head, position,
                             rotary.dim < 0 ? static_cast<int>(head.size()) : rotary.dim,
                             rotary.interleaved, options.has_tables ? kTablesTheta : rotary.theta);
}

/// The tables are the halves of one [position, dim], as engines keep them.
Rotary rotaryOf(Tensors& tensors, const RotationOptions& options, int positions) {
    Rotary rotary = options.rotary;
    if (!options.has_tables)
        return rotary;
    const int pairs = rotary.dim / 2;
    Numbers both;
    for (int position = 0; position < positions; ++position)
        for (int i = 0; i < rotary.dim; ++i) {
            const double angle = angleOf(position, i % pairs, rotary.dim, kTablesTheta);
            both.push_back(i < pairs ? std::cos(angle) : std::sin(angle));
        }
    rotary.cos = tensors.list(FP32, {positions, rotary.dim}, both);
    rotary.cos.lengths[1] = pairs;
    rotary.sin = rotary.cos;
    rotary.sin.data = static_cast<const float*>(rotary.cos.data) + pairs;
    return rotary;
}

Numbers countingFrom(int first, long_index_t count) {
    Numbers numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

Estimates dividedBy(Estimates estimates, double scale) {
    for (auto& [value, error] : estimates) {
        value /= scale;
        error = error / scale + (scale == 1 ? 0 : 2 * kFloatRounding * std::abs(value));
    }
    return estimates;
}

} // namespace

long_index_t View::indexOf(const Lengths& indices) const {
    return std::inner_product(indices.begin(), indices.end(), strides.begin(), offset);
}

Numbers View::fill(const Lengths& indices, Numbers values) const {
    for (long_index_t at = indexOf(indices); double& value : values) {
        buffer->data.set(at, value);
        value = buffer->data.get(at);
        buffer->expected.at(at++) = {value};
    }
    return values;
}

void View::expect(const Lengths& indices, const Estimates& values) const {
    std::ranges::copy(values, buffer->expected.begin() + indexOf(indices));
}

View Tensors::make(const char* name, DataType dtype, const Lengths& lengths, int gap) {
    Lengths strides(lengths.size());
    long_index_t count = 1;
    for (std::size_t i = lengths.size(); i-- > 0; gap = 0) {
        strides[i] = count;
        count *= lengths[i] + gap;
    }
    buffers_.push_back({name,
                        dtype,
                        {dtype, {static_cast<index_t>(count)}, {1}, 0},
                        Estimates(count, kUntouched)});
    return {&buffers_.back(), 0, lengths, strides};
}

Numbers Tensors::random(long_index_t count) {
    Numbers numbers(count);
    std::ranges::generate(numbers, [&] { return randomUnit(random_); });
    return numbers;
}

TypedTensor Tensors::typed(const View& view) {
    Buffer& buffer = *view.buffer;
    if (buffer.on_device == nullptr)
        buffer.on_device = buffer.data.upload(device_).ptr;
    return {static_cast<const char*>(buffer.on_device) +
                view.offset * dataTypeBits(buffer.dtype) / 8,
            buffer.dtype, view.lengths, view.strides};
}

TypedTensor Tensors::list(DataType dtype, const Lengths& lengths, const Numbers& values) {
    const View view = make("a list", dtype, lengths);
    view.fill({}, values);
    return typed(view);
}

std::string Tensors::difference() {
    device_.synchronize().orThrow();
    for (Buffer& buffer : buffers_)
        if (std::string found = buffer.data.compare(buffer.name, buffer.expected); !found.empty())
            return found;
    return {};
}

CacheTrial::CacheTrial(Device device, PagedShape shape)
    : Tensors(device), shape_(std::move(shape)), page_size_(shape_.page_size) {
    const bool is_awkward = shape_.layout == CacheLayout::HeadsFirst;
    int longest = 0;
    starts_ = {is_awkward ? 1 : 0};
    for (const auto [queries, keys] : shape_.sequences) {
        longest = std::max(longest, keys);
        starts_.push_back(starts_.back() + queries);
    }
    auto pages = static_cast<long_index_t>(shape_.sequences.size());
    if (page_size_ == 0) {
        page_size_ = longest + 3;
    } else {
        entries_ = longest / page_size_ + 1;
        table_.assign(pages * entries_, -1);
        pages = 1;
        for (std::size_t i = 0; i < table_.size(); ++i)
            if (static_cast<int>(i) % entries_ * page_size_ < shape_.sequences[i / entries_].keys)
                table_[i] = static_cast<double>(pages++);
        // The factor is a prime above any count of pages here, so this is a permutation.
        for (double& page : table_)
            page = page < 0 ? page : std::fmod(page * 100003, pages);
    }

    const auto cache = [&](const char* name, int cols) {
        if (!is_awkward)
            return make(name, shape_.cache_dtype, {pages, page_size_, shape_.heads_k, cols});
        View view = make(name, shape_.cache_dtype, {pages, shape_.heads_k, page_size_, cols}, 16);
        std::swap(view.lengths[1], view.lengths[2]);
        std::swap(view.strides[1], view.strides[2]);
        return view;
    };
    if (shape_.layout == CacheLayout::Halves) {
        keys_ = make("the cache", shape_.cache_dtype,
                     {pages, 2, page_size_, shape_.heads_k, shape_.hdim_q});
        const long_index_t half = keys_.strides[1];
        keys_.lengths.erase(keys_.lengths.begin() + 1);
        keys_.strides.erase(keys_.strides.begin() + 1);
        values_ = {keys_.buffer, half, keys_.lengths, keys_.strides};
    } else {
        keys_ = cache("K_CACHE", shape_.hdim_q);
        values_ = shape_.latent ? keys_ : cache("V_CACHE", shape_.hdim_v);
    }
}

KvCache CacheTrial::uploadCache() {
    const auto batch = static_cast<long_index_t>(shape_.sequences.size());
    Numbers lengths;
    bool is_ragged = shape_.layout == CacheLayout::HeadsFirst;
    for (const auto [queries, keys] : shape_.sequences) {
        lengths.push_back(keys);
        is_ragged |= queries != shape_.sequences[0].queries;
    }
    KvCache cache{typed(keys_), shape_.latent ? TypedTensor{} : typed(values_),
                  list(I32, {batch}, lengths)};
    if (shape_.page_size != 0)
        cache.page_table = list(I32, {batch, entries_}, table_);
    if (is_ragged)
        cache.query_starts = list(I32, {batch + 1}, {starts_.begin(), starts_.end()});
    for (const bool of_values : {false, true}) {
        Numbers scales(shape_.heads_k);
        for (int head = 0; head < shape_.heads_k; ++head)
            scales[head] = scaleOf(of_values, head);
        if (shape_.cache_dtype != shape_.dtype && !(of_values && shape_.latent))
            (of_values ? cache.v_scale : cache.k_scale) = list(FP32, {shape_.heads_k}, scales);
    }
    return cache;
}

Lengths CacheTrial::placeOf(std::size_t sequence, int key, int head) const {
    if (shape_.page_size == 0)
        return {static_cast<long_index_t>(sequence), key, head};
    return {static_cast<long_index_t>(table_[sequence * entries_ + key / page_size_]),
            key % page_size_, head};
}

double CacheTrial::scaleOf(bool of_values, int head) const {
    if (shape_.cache_dtype == shape_.dtype)
        return 1;
    return (of_values && !shape_.latent ? 3 : 0.125) * (1 + 0.75 * head);
}

View CacheTrial::perToken(const char* name, int heads, int cols) {
    const bool is_awkward = shape_.layout == CacheLayout::HeadsFirst;
    const int tokens = starts_.back() + (is_awkward ? 2 : 0);
    return cols == 0 ? make(name, FP32, {tokens, heads}, is_awkward ? 1 : 0)
                     : make(name, shape_.dtype, {tokens, heads, cols}, is_awkward ? 8 : 0);
}

AttentionTrial::AttentionTrial(Device device, const PagedShape& shape,
                               const PagedAttentionCall& options, bool has_sinks, bool has_slopes)
    : CacheTrial(device, shape), call(options) {
    const int heads = shape.heads_q;
    const View q = perToken("Q", heads, shape.hdim_q);
    const View out = perToken("O", heads, shape.hdim_v);
    const View lse = perToken("LSE", heads, 0);
    Numbers sinks, slopes;
    for (int head = 0; head < heads; ++head) {
        sinks.push_back(head == 1 ? -kInfinity : 3 - 0.25 * head);
        slopes.push_back((head % 5 + 1) / 64.0);
    }
    for (std::size_t i = 0; i < shape.sequences.size(); ++i) {
        fmha::SequenceInputs in = fillSequence(i, q);
        in.sinks = has_sinks ? sinks : Numbers{};
        in.slopes = has_slopes ? slopes : Numbers{};
        const fmha::Forward expected = referenceForward(in);
        expected.lse.forEach([&](int head, int query, int) {
            out.expect({starts_[i] + query, head}, rowOf(expected.out, head, query));
            lse.expect({starts_[i] + query, head}, rowOf(expected.lse, head, query));
        });
    }
    call.q = typed(q);
    call.out = typed(out);
    call.lse = typed(lse);
    call.cache = uploadCache();
    call.sinks = has_sinks ? list(FP32, {heads}, sinks) : TypedTensor{};
    call.slopes = has_slopes ? list(FP32, {heads}, slopes) : TypedTensor{};
    if (call.workspace_bytes > 0) {
        const View workspace = make("the workspace", FP32, {call.workspace_bytes / 4});
        workspace.expect({}, Estimates(workspace.lengths[0], {0, kInfinity}));
        call.workspace = const_cast<void*>(typed(workspace).data);
    }
}

fmha::SequenceInputs AttentionTrial::fillSequence(std::size_t sequence, const View& q) {
    const auto [queries, keys] = shape_.sequences[sequence];
    fmha::SequenceInputs in{.dtype = shape_.dtype,
                            .scale = call.scale > 0 ? call.scale : 1 / std::sqrt(shape_.hdim_q),
                            .window_left = call.window_left,
                            .window_right = call.window_right,
                            .q = {shape_.heads_q, queries, shape_.hdim_q},
                            .k = {shape_.heads_k, keys, shape_.hdim_q},
                            .v = {shape_.heads_k, keys, shape_.hdim_v},
                            .softcap = call.softcap};
    // Scores then spread by about 1.3, so that every key matters and none swamps the rest.
    const double size = 4 / std::sqrt(shape_.hdim_q) / in.scale;
    const auto times = [](Numbers numbers, double factor) {
        for (double& number : numbers)
            number *= factor;
        return numbers;
    };
    for (int head = 0; head < shape_.heads_q; ++head)
        for (int query = 0; query < queries; ++query)
            std::ranges::copy(
                q.fill({starts_[sequence] + query, head}, times(random(shape_.hdim_q), size)),
                &in.q(head, query, 0));
    // Keys that have left every window stay NaN, as their pages may have been given away.
    const int first = call.window_left < 0 ? 0 : std::max(keys - queries - call.window_left, 0);
    for (int head = 0; head < shape_.heads_k; ++head)
        for (int key = first; key < keys; ++key) {
            const auto store = [&](const View& cache, double scale) {
                const Numbers elements = times(random(cache.lengths[3]), 1 / scale);
                return times(cache.fill(placeOf(sequence, key, head), elements), scale);
            };
            std::ranges::copy(store(keys_, scaleOf(false, head)), &in.k(head, key, 0));
            const Numbers value =
                shape_.latent ? rowOf(in.k, head, key) : store(values_, scaleOf(true, head));
            std::copy_n(value.begin(), shape_.hdim_v, &in.v(head, key, 0));
        }
    return in;
}

AppendTrial::AppendTrial(Device device, const PagedShape& shape, const RotationOptions& options)
    : CacheTrial(device, shape) {
    const View k = perToken("K", shape.heads_k, shape.hdim_q);
    const View v = perToken("V", shape.heads_k, shape.hdim_v);
    const View q = perToken("Q", shape.heads_q, shape.hdim_q);
    const View q_out = shape.layout == CacheLayout::HeadsFirst
                           ? q
                           : perToken("Q_OUT", shape.heads_q, shape.hdim_q);
    int positions = 1;
    for (std::size_t i = 0; i < shape.sequences.size(); ++i)
        for (int token = starts_[i]; token < starts_[i + 1]; ++token) {
            const int key = shape.sequences[i].keys - (starts_[i + 1] - token);
            const int position = options.first_position < 0 ? key : options.first_position + token;
            positions = std::max(positions, position + 1);
            const auto next = [&](const View& from, int head, const RotationOptions& how) {
                return rotated(from.fill({token, head}, random(from.lengths[2])), position, how);
            };
            for (int head = 0; head < shape.heads_q; ++head)
                q_out.expect({token, head}, next(q, head, options));
            for (int head = 0; head < shape.heads_k && key >= 0; ++head) {
                keys_.expect(placeOf(i, key, head),
                             dividedBy(next(k, head, options), scaleOf(false, head)));
                if (!shape.latent)
                    values_.expect(placeOf(i, key, head),
                                   dividedBy(next(v, head, {{.dim = 0}}), scaleOf(true, head)));
            }
        }
    call = {typed(k), shape.latent ? TypedTensor{} : typed(v), uploadCache(),
            rotaryOf(*this, options, positions)};
    if (shape.heads_q > 0) {
        call.q = typed(q);
        call.q_out = typed(q_out);
    }
    if (options.first_position >= 0)
        call.positions =
            list(I32, {k.lengths[0]}, countingFrom(options.first_position, k.lengths[0]));
}

RotaryTrial::RotaryTrial(Device device, DataType dtype, int hdim, const RotationOptions& options,
                         bool is_packed)
    : Tensors(device) {
    constexpr int kTokens = 3;
    constexpr int kHeadsQ = 18;
    constexpr int kHeadsK = 2;
    const int heads = is_packed ? kHeadsQ + 2 * kHeadsK : kHeadsQ;
    const View given = make("Q", dtype, {kTokens, heads, hdim});
    const View result = is_packed ? given : make("Q_OUT", dtype, given.lengths, 8);
    for (int token = 0; token < kTokens; ++token)
        for (int head = 0; head < heads; ++head)
            if (const Numbers values = given.fill({token, head}, random(hdim));
                head < kHeadsQ + kHeadsK)
                result.expect({token, head},
                              rotated(values, options.first_position + token, options));
    call = {typed(given), typed(result),
            list(I32, {kTokens}, countingFrom(options.first_position, kTokens)),
            rotaryOf(*this, options, options.has_tables ? options.first_position + kTokens : 0)};
    call.q.lengths[1] = call.q_out.lengths[1] = kHeadsQ;
    if (is_packed)
        call.k = call.k_out = typed(
            {given.buffer, given.indexOf({0, kHeadsQ}), {kTokens, kHeadsK, hdim}, given.strides});
}

} // namespace rocm_ck::host::fmha_paged
