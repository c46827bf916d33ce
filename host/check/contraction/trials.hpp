// The reference of contraction, gemm_multi_abd and gemm_tf32, and one problem on one of their
// kernels.
#pragma once

#include "check/strided_tensor.hpp"

#include <rocm_ck/host.hpp>

#include <map>
#include <optional>

namespace rocm_ck::host::contraction {

using Labels = std::array<std::string, 3>; ///< of a, b and c
using Lengths = std::map<char, int>;

/// Of packed arrays. Each error is the sum of the products' magnitudes.
Estimates contract(const Labels& labels, const Lengths& lengths, const Numbers& a,
                   const Numbers& b);

/// The two GEMMs take only the labels bmk, bkn and bmn.
struct Trial {
    Labels labels;
    Lengths lengths;
    /// How each tensor lies in memory, the fastest label last. One that is left out is broadcast.
    Labels orders = labels;
    bool has_extras = false; ///< the epilogue's tensors, and for gemm_multi_abd the operands'
    int misalignment = 0;

    std::string str() const;
};

/// The first difference, which is empty if there is none. Nothing if the kernel does not take the
/// problem.
std::optional<std::string> runTrial(const Catalog& catalog, Device device,
                                    const InstalledKernel& installed, const Trial& trial);

} // namespace rocm_ck::host::contraction
