// The tensors of one GEMM trial: random inputs, a poisoned output, and the verdict on that output.
#pragma once

#include "check/gemm/trials.hpp"
#include "check/test_tensor.hpp"

#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host {

class GemmTrialTensors {
public:
    GemmTrialTensors(const GemmSpec& spec, const GemmTrial& trial);

    /// Copies every tensor to the device, the output as poison. The workspace is the caller's.
    Args upload(Device device);
    /// Fetches the output. Returns its first difference from the reference, or nothing.
    std::string difference();
    /// The output's bytes, as difference() last fetched them.
    const std::vector<std::byte>& result() const { return result_; }

private:
    /// A batch of matrices.
    struct Matrix {
        Shape lengths;
        Strides strides;
        long_index_t batch_stride;
        index_t count; ///< 1 where all groups share the matrix
        TestTensor data;
        /// What the kernel gets instead, if it takes this tensor preshuffled.
        std::optional<TestTensor> shuffled = std::nullopt;
        long_index_t shuffled_batch_stride = 0;

        long_index_t index(index_t batch, index_t row, index_t col) const {
            return (count > 1 ? batch * batch_stride : 0) + row * strides[0] + col * strides[1];
        }
        double at(index_t batch, index_t row, index_t col) const {
            return data.get(index(batch, row, col));
        }
    };

    Matrix place(int slot) const;
    void fill(int slot, std::mt19937_64& random);
    void shuffle(int slot);
    std::vector<double> scaledLines(int operand, index_t batch, index_t first, index_t end) const;
    std::vector<double> scaledZeroPoints(index_t batch) const;
    std::string compareRows(index_t batch, index_t first, index_t end);

    GemmSpec spec_;
    GemmTrial trial_;
    std::vector<Matrix> matrices_;
    std::vector<std::byte> result_;
};

} // namespace rocm_ck::host
