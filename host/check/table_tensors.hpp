// The shapes and scalars that a family's table implies for given sizes, for checking and tuning.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/family.h>
#include <rocm_ck/host.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

/// The values of some sizes.
using Sizes = std::vector<std::int64_t>;

struct TensorPlan {
    std::vector<index_t> lengths;
    std::vector<long_index_t> strides;
    long_index_t batch_stride = 0;
    double elements = 0; ///< that it spans, with its batch
};

/// An installed kernel whose family has a table.
class DeclaredKernel {
public:
    static std::optional<DeclaredKernel> of(const Catalog& catalog, const InstalledKernel& kernel);

    const FamilyTable& table() const;

    /// The sizes that a list of shapes gives. The batch, which comes last, may be left out.
    std::vector<std::string_view> listedNames() const;
    std::size_t requiredSizes() const;
    /// Every combination of the table's own values for them.
    std::vector<Sizes> builtinShapes(bool small) const;

    /// All sizes, or nothing if the kernel cannot run these.
    std::optional<detail::SizeValues> sizesFor(const Sizes& listed) const;
    /// `gap` elements lie between its rows.
    TensorPlan planOf(const TensorEntry& entry, const detail::SizeValues& sizes, int gap = 0) const;
    /// For a tensor of offsets or indices.
    std::vector<std::int32_t> indicesOf(const TensorEntry& entry,
                                        const detail::SizeValues& sizes) const;
    /// With every tensor that is required, or with `all` every one, at the address that `place`
    /// gives.
    Args argsFor(const detail::SizeValues& sizes, int gap, bool all,
                 const std::function<void*(const TensorEntry&, const TensorPlan&)>& place) const;

    /// Nothing if the kernel does not take these Args.
    std::optional<detail::SizeValues> problemOf(const Args& args) const;
    /// See docs/kernels.md. Nothing if the family has none.
    std::optional<double> runReference(const Args& doubles) const;

private:
    DeclaredKernel(const rocm_ck_declared_family& family, void* spec)
        : family_(&family), spec_(spec, family.base.close) {}

    std::vector<int> listedSizes() const;
    bool canRun(const detail::SizeValues& problem) const;

    const rocm_ck_declared_family* family_;
    std::shared_ptr<void> spec_;
};

} // namespace rocm_ck::host
