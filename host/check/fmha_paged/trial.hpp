// Problems on a paged cache with random inputs, on a device and as the references take them.
// Whatever is not in use holds NaN, and must stay so.
#pragma once

#include "check/fmha/trial.hpp"
#include "check/strided_tensor.hpp"

#include <rocm_ck/decoding.hpp>

#include <list>
#include <optional>

namespace rocm_ck::host::fmha_paged {

using Lengths = std::vector<std::int64_t>;

/// Memory that several tensors may share, and what it should hold in the end.
struct Buffer {
    std::string name;
    DataType dtype;
    StridedTensor data;
    Estimates expected;
    const void* on_device = nullptr;
};

struct View {
    Buffer* buffer;
    long_index_t offset;
    Lengths lengths, strides;

    /// Of the row that these leading indices name.
    long_index_t indexOf(const Lengths& indices) const;
    /// Stores a row, and returns it as it was rounded.
    Numbers fill(const Lengths& indices, Numbers values) const;
    void expect(const Lengths& indices, const Estimates& values) const;
};

class Tensors {
public:
    explicit Tensors(Device device) : device_(device) {}

    /// With `gap` elements after each row.
    View make(const char* name, DataType dtype, const Lengths& lengths, int gap = 0);
    Numbers random(long_index_t count);
    /// Uploads its buffer, the first time.
    TypedTensor typed(const View& view);
    TypedTensor list(DataType dtype, const Lengths& lengths, const Numbers& values);
    /// Waits for the device. Returns the first difference in any buffer, or nothing.
    std::string difference();

private:
    Device device_;
    std::mt19937_64 random_{1};
    std::list<Buffer> buffers_;
};

enum class CacheLayout {
    Plain,
    HeadsFirst, ///< [page, head, row], with gaps, a ragged batch, and tokens that belong to none
    Halves,     ///< of [page, 2, row, head]
};

struct PagedShape {
    std::vector<fmha::SequenceLengths> sequences;
    int heads_q = 1;
    int heads_k = 1;
    int page_size = 16; ///< 0 for no page table
    CacheLayout layout = CacheLayout::Plain;
    int hdim_q = 64;
    int hdim_v = 64;
    DataType dtype = DataType::FP16;
    DataType cache_dtype = DataType::FP16;
    bool latent = false;

    std::string str() const { return fmha::TrialShape{sequences}.str(); }
};

/// An empty cache whose pages are shuffled. An fp8 one has scales of 0.125 for keys and 3 for
/// values in the first head, and other ones in the rest.
class CacheTrial : public Tensors {
public:
    CacheTrial(Device device, PagedShape shape);

protected:
    KvCache uploadCache();
    Lengths placeOf(std::size_t sequence, int key, int head) const;
    double scaleOf(bool of_values, int head) const;
    /// [token, head, column]
    View perToken(const char* name, int heads, int cols);

    PagedShape shape_;
    View keys_, values_;
    std::vector<int> starts_;

private:
    int page_size_;
    int entries_ = 1;
    Numbers table_;
};

class AttentionTrial : public CacheTrial {
public:
    /// Takes the scalars from `options`. A `workspace_bytes` there asks for a workspace.
    AttentionTrial(Device device, const PagedShape& shape, const PagedAttentionCall& options,
                   bool has_sinks = false, bool has_slopes = false);

    PagedAttentionCall call;

private:
    fmha::SequenceInputs fillSequence(std::size_t sequence, const View& q);
};

struct RotationOptions {
    Rotary rotary = {};
    bool has_tables = false;
    int first_position = -1; ///< of a list that gives one to each token; or none
};

class AppendTrial : public CacheTrial {
public:
    /// With `HeadsFirst`, q is rotated in place. Without `heads_q` there is none.
    AppendTrial(Device device, const PagedShape& shape, const RotationOptions& options);

    AppendCall call;
};

/// With `is_packed`, q and k are views of one [token, q k v] tensor, and are rotated in place.
class RotaryTrial : public Tensors {
public:
    RotaryTrial(Device device, DataType dtype, int hdim, const RotationOptions& options,
                bool is_packed);

    RotaryCall call;
};

} // namespace rocm_ck::host::fmha_paged
