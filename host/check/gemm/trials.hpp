// The problems on which a GEMM kernel is checked: as small as can still reach its edges.
#pragma once

#include <rocm_ck/gemm_spec.hpp>

#include <string>
#include <vector>

namespace rocm_ck::host {

enum class Spacing {
    Tight,   ///< lines are only rounded up to keep them aligned
    Gaps,    ///< poison between aligned lines
    Awkward, ///< and odd addresses and strides, wherever the spec allows them
};

struct GemmTrial {
    index_t m = 0;
    index_t n = 0;
    index_t k = 0;
    index_t batch = 1; ///< products, or groups
    Spacing spacing = Spacing::Tight;
    bool repeated = false; ///< run twice, to see the same bits

    std::string str() const;
    /// The offsets of a grouped spec. With more than two groups, some are empty, and the first and
    /// last rows belong to none.
    std::vector<index_t> groupOffsets() const;
};

std::vector<GemmTrial> edgeTrials(const GemmSpec& spec);
/// Enough tiles, and groups, to show a mistake in the order in which workgroups take them.
GemmTrial manyTilesTrial(const GemmSpec& spec);
/// For stream-K: each of the workgroups gets whole tiles, or parts of several.
GemmTrial sharedTilesTrial(const GemmSpec& spec, index_t workgroups);

} // namespace rocm_ck::host
