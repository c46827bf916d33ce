#include "check/table_tensors.hpp"

#include "catalogue/families.hpp"

#include <limits>

namespace rocm_ck::host {

using detail::at;

std::optional<DeclaredKernel> DeclaredKernel::of(const Catalog& catalog,
                                                 const InstalledKernel& kernel) {
    const rocm_ck_family* family = rocm_ck_find_family(catalog.handle(), kernel.family.c_str());
    if (family == nullptr || declarationOf(*family) == nullptr || kernel.reason != "ok")
        return std::nullopt;
    FamilyMessage message{};
    void* spec = family->open(kernel.encoding.data(), kernel.encoding.size(), kernel.operation_key,
                              kernel.fingerprint, message.data());
    return spec != nullptr ? std::optional(DeclaredKernel(*declarationOf(*family), spec))
                           : std::nullopt;
}

const FamilyTable& DeclaredKernel::table() const {
    return *static_cast<const FamilyTable*>(family_->table(spec_.get()));
}

std::vector<int> DeclaredKernel::listedSizes() const {
    std::vector<int> listed;
    for (int size = 0; size < table().num_sizes; ++size)
        if (at(table().sizes, size).typical[0] != 0)
            listed.push_back(size);
    if (table().batch_size >= 0)
        listed.push_back(table().batch_size);
    return listed;
}

std::vector<std::string_view> DeclaredKernel::listedNames() const {
    std::vector<std::string_view> names;
    for (const int size : listedSizes())
        names.push_back(at(table().sizes, size).name.view());
    return names;
}

std::size_t DeclaredKernel::requiredSizes() const {
    return listedSizes().size() - (table().batch_size >= 0 ? 1 : 0);
}

std::vector<Sizes> DeclaredKernel::builtinShapes(bool small) const {
    std::vector<Sizes> shapes(1);
    for (const int size : listedSizes()) {
        const SizeEntry& entry = at(table().sizes, size);
        Sizes values = small ? Sizes(entry.small.begin(), entry.small.end())
                             : Sizes(entry.typical.begin(), entry.typical.end());
        std::erase(values, 0);
        std::vector<Sizes> longer;
        for (const Sizes& shape : shapes)
            for (const std::int64_t value : values.empty() ? Sizes{1} : values)
                longer.emplace_back(shape).push_back(value);
        shapes = std::move(longer);
    }
    return shapes;
}

bool DeclaredKernel::canRun(const detail::SizeValues& problem) const {
    FamilyMessage message{};
    rocm_ck_plan plan{};
    return family_->base.plan_problem(spec_.get(), problem.data(), 1, &plan, message.data()) ==
           ROCM_CK_OK;
}

std::optional<detail::SizeValues> DeclaredKernel::sizesFor(const Sizes& listed) const {
    detail::SizeValues sizes{};
    for (int size = 0; size < table().num_sizes; ++size)
        at(sizes, size) = at(table().sizes, size).fixed;
    for (std::size_t i = 0; const int size : listedSizes()) {
        at(sizes, size) = listed.at(i++);
        if (at(sizes, size) >= std::numeric_limits<index_t>::max())
            return std::nullopt;
    }
    return canRun(sizes) ? std::optional(sizes) : std::nullopt;
}

TensorPlan DeclaredKernel::planOf(const TensorEntry& entry, const detail::SizeValues& sizes,
                                  int gap) const {
    // Shuffled tensors are padded to whole tiles, which are no larger than this.
    const int padding = entry.placement == TensorEntry::Placement::Shuffled ? 256 : 0;
    TensorPlan plan;
    for (int i = 0; i < entry.rank; ++i)
        plan.lengths.push_back(
            static_cast<index_t>(table().lengthOf(at(entry.extents, i), sizes.data())));
    if (entry.rank == 0)
        plan.lengths = {static_cast<index_t>(sizes[0])};
    const std::size_t rank = plan.lengths.size();
    // Of images, Col means that the channels come last.
    std::size_t inner = entry.layout == Layout::Col ? (rank > 2 ? 1 : 0) : rank - 1;
    if (entry.contiguous_dimension >= 0)
        inner = static_cast<std::uint8_t>(entry.contiguous_dimension);
    plan.strides.assign(rank, 1);
    // Rows of 4-bit elements begin on whole bytes.
    plan.elements = plan.lengths[inner] + padding + gap +
                    (dataTypeBits(entry.dtype) == 4 ? plan.lengths[inner] % 2 : 0);
    const auto bounded = [](double stride) {
        return static_cast<long_index_t>(std::min(stride, 0x1p60));
    };
    for (std::size_t i = rank; i-- > 0;)
        if (i != inner) {
            plan.strides[i] = bounded(plan.elements);
            plan.elements *= plan.lengths[i] + padding;
        }
    if (entry.batch != TensorEntry::Batch::Ignored && table().batch_size >= 0) {
        plan.batch_stride = detail::ceilDiv(bounded(plan.elements), 32) * 32;
        plan.elements = static_cast<double>(plan.batch_stride) *
                        static_cast<double>(at(sizes, table().batch_size));
    }
    return plan;
}

std::vector<std::int32_t> DeclaredKernel::indicesOf(const TensorEntry& entry,
                                                    const detail::SizeValues& sizes) const {
    const long_index_t limit = table().lengthOf(entry.limit, sizes.data());
    const auto count = static_cast<long_index_t>(planOf(entry, sizes).elements);
    std::vector<std::int32_t> indices;
    indices.reserve(static_cast<std::size_t>(count));
    for (long_index_t i = 0; i < count; ++i)
        indices.push_back(
            static_cast<std::int32_t>(entry.contents == TensorEntry::Contents::Offsets
                                          ? limit * i / std::max<long_index_t>(count - 1, 1)
                                          : (i * 7919 + 5) % std::max<long_index_t>(limit, 1)));
    return indices;
}

Args DeclaredKernel::argsFor(
    const detail::SizeValues& sizes, int gap, bool all,
    const std::function<void*(const TensorEntry&, const TensorPlan&)>& place) const {
    Args args{};
    if (table().batch_size >= 0)
        args.batch_count = static_cast<index_t>(at(sizes, table().batch_size));
    for (const TensorEntry& entry : table().tensorEntries()) {
        if (entry.is_optional && !all)
            continue;
        const TensorPlan plan =
            planOf(entry, sizes, entry.contents == TensorEntry::Contents::Numbers ? gap : 0);
        TensorArg& arg = at(args.tensors, entry.slot);
        arg.ptr = place(entry, plan);
        std::ranges::copy(plan.lengths, arg.lengths.begin());
        std::ranges::copy(plan.strides, arg.strides.begin());
        at(args.batch_strides, entry.slot) = plan.batch_stride;
    }
    for (const ScalarEntry& entry : table().scalarEntries())
        at(args.scalars, entry.slot) = detail::scalarOf(entry.dtype, entry.value);
    family_->derive_scalars(reinterpret_cast<rocm_ck_args*>(&args));
    return args;
}

std::optional<detail::SizeValues> DeclaredKernel::problemOf(const Args& args) const {
    detail::SizeValues problem{};
    FamilyMessage message{};
    const bool is_read =
        family_->read_problem(spec_.get(), reinterpret_cast<const rocm_ck_args*>(&args),
                              problem.data(), message.data()) == ROCM_CK_OK;
    return is_read && canRun(problem) ? std::optional(problem) : std::nullopt;
}

std::optional<double> DeclaredKernel::runReference(const Args& doubles) const {
    if (family_->reference == nullptr)
        return std::nullopt;
    return family_->reference(spec_.get(), reinterpret_cast<const rocm_ck_args*>(&doubles));
}

} // namespace rocm_ck::host
