#include "api/operation.hpp"

#include <rocm_ck/arguments.hpp>

#include <algorithm>
#include <limits>

using namespace rocm_ck;
using namespace rocm_ck::host;
using detail::at;

namespace {

rocm_ck_request plainRequest(const KernelRequest& request, std::int64_t workspace_limit) {
    return {nullptr,
            request.words.message().data(),
            request.operation_key,
            0,
            request.problem.data(),
            request.problem.size(),
            workspace_limit};
}

/// Whether the answer for a fallback's kernel stands. If there is none at all, the miss of the
/// usual one says more.
bool fallsBack(const KernelRequest& usual, rocm_ck_status answer) {
    return usual.operation_key == 0 || answer == ROCM_CK_OK ||
           answer == ROCM_CK_UNSUPPORTED_PROBLEM;
}

const rocm_ck_args& plainArgs(const Args& args) {
    return reinterpret_cast<const rocm_ck_args&>(args);
}

} // namespace

rocm_ck_operation::rocm_ck_operation(rocm_ck_catalog& catalog, std::string name,
                                     std::unique_ptr<Recipe> recipe)
    : catalog_(catalog), name_(std::move(name)), recipe_(std::move(recipe)) {
    batches_.fill(1);
    for (const ScalarEntry& entry : table().scalarEntries()) {
        at(args_.scalars, entry.slot) = detail::scalarOf(entry.dtype, entry.value);
        unset_[static_cast<std::size_t>(entry.slot)] = entry.source == ScalarEntry::Source::Caller;
    }
}

template <class Entry>
const Entry& rocm_ck_operation::find(std::span<const Entry> entries, std::string_view name) const {
    for (const Entry& entry : entries)
        if (entry.name == name)
            return entry;
    std::vector<std::string_view> names;
    for (const Entry& entry : entries)
        names.push_back(entry.name.view());
    refuse("it has no ", std::is_same_v<Entry, TensorEntry> ? "tensor" : "scalar", " '", name,
           "' with these fields", names.empty() ? "" : "; it has ", join(names, ", "));
}

void rocm_ck_operation::bind(std::string_view name, const rocm_ck_tensor* tensor) {
    const TensorEntry& entry = find(table().tensorEntries(), name);
    TensorArg arg{};
    index_t batch = 1;
    long_index_t batch_stride = 0;
    int rank = 0;
    if (tensor != nullptr) {
        if (tensor->size < sizeof(rocm_ck_tensor))
            refuse("set the size of '", name, "' to sizeof(rocm_ck_tensor)");
        if (DataType dtype{}; tensor->dtype != nullptr) {
            if (!RequestFields::findEnumerator(tensor->dtype, dtype))
                refuse("'", name, "' has the unknown dtype '", tensor->dtype, "'");
            if (!entry.slotOf().takes(dtype))
                refuse("'", name, "' is ", enumName(entry.dtype), " but was given as ",
                       enumName(dtype));
        }
        const auto own_rank = std::size_t{static_cast<std::uint8_t>(entry.rank)};
        const bool has_batch =
            entry.batch != TensorEntry::Batch::Ignored && tensor->rank == own_rank + 1;
        if (own_rank == 0 ? tensor->rank > kMaxRank : tensor->rank != own_rank && !has_batch)
            refuse("'", name, "' has ", tensor->rank, " dimensions, but takes ",
                   own_rank == 0 ? "at most " : "", own_rank == 0 ? kMaxRank : own_rank);
        if (tensor->rank > 0 && (tensor->lengths == nullptr || tensor->strides == nullptr))
            refuse("'", name, "' needs lengths and strides");
        arg = {tensor->data, makeShape(1), makeStrides(1)};
        for (std::size_t i = 0; i < tensor->rank; ++i) {
            const std::int64_t length = tensor->lengths[i];
            if (length < 0 || length > std::numeric_limits<index_t>::max())
                refuse("'", name, "' has a length of ", length,
                       ", which is negative or above 2^31 - 1");
            const bool is_batch = has_batch && i == 0;
            (is_batch ? batch : at(arg.lengths, rank)) = static_cast<index_t>(length);
            (is_batch ? batch_stride : at(arg.strides, rank++)) = tensor->strides[i];
        }
        rank = std::max(rank, 1);
    }
    at(args_.tensors, entry.slot) = arg;
    at(args_.batch_strides, entry.slot) = batch > 1 ? batch_stride : 0;
    at(batches_, entry.slot) = batch;
    at(ranks_, entry.slot) = rank;
    is_lowered_ = false;
}

void rocm_ck_operation::store(const ScalarEntry& entry, ScalarValue value) {
    if (entry.source == ScalarEntry::Source::Derived)
        refuse("'", entry.name.view(), "' follows from the other arguments");
    at(args_.scalars, entry.slot) = value;
    unset_[static_cast<std::size_t>(entry.slot)] = false;
    is_lowered_ = false;
}

void rocm_ck_operation::set(std::string_view name, double value) {
    const ScalarEntry& entry = find(table().scalarEntries(), name);
    if (isInteger(entry.dtype))
        refuse("'", name, "' is an integer");
    store(entry, detail::scalarOf(entry.dtype, value));
}

void rocm_ck_operation::set(std::string_view name, std::int64_t value) {
    const ScalarEntry& entry = find(table().scalarEntries(), name);
    if (const int bits = dataTypeBits(entry.dtype); isInteger(entry.dtype) && bits < 64) {
        const std::int64_t least =
            entry.dtype >= DataType::U8 ? 0 : -(std::int64_t{1} << (bits - 1));
        if (value < least || value >= least + (std::int64_t{1} << bits))
            refuse("'", name, "' is ", enumName(entry.dtype), ", which cannot hold ", value);
    }
    store(entry, detail::scalarOf(entry.dtype, value));
}

/// Fills in the batch count and the rank, on which the tensors must agree.
void rocm_ck_operation::complete() {
    for (const ScalarEntry& entry : table().scalarEntries())
        if (unset_[static_cast<std::size_t>(entry.slot)])
            refuse("the scalar '", entry.name.view(), "' was not set");
    index_t batch = 1;
    int rank = 0;
    for (const TensorEntry& entry : table().tensorEntries()) {
        const index_t own_batch = at(batches_, entry.slot);
        const int own_rank = at(ranks_, entry.slot);
        if (own_rank == 0 && !entry.is_optional)
            refuse("the tensor '", entry.name.view(), "' was not bound");
        if (own_batch != 1 && batch != 1 && own_batch != batch)
            refuse("'", entry.name.view(), "' has a batch of ", own_batch, ", not ", batch);
        if (table().rank_scalar >= 0 && own_rank != 0 && rank != 0 && own_rank != rank)
            refuse("'", entry.name.view(), "' has ", own_rank, " dimensions, not ", rank);
        batch = own_batch != 1 ? own_batch : batch;
        rank = own_rank != 0 ? own_rank : rank;
    }
    args_.batch_count = batch > 1 ? batch : 0;
    has_empty_batch_ = batch == 0;
    if (table().rank_scalar >= 0)
        at(args_.scalars, table().rank_scalar).i32 = rank;
}

KernelRequest rocm_ck_operation::requestBy(const Recipe& recipe, std::size_t kernel) const {
    return recipe.requestOf(kernel, recipe.argsOf(kernel, args_, nullptr));
}

std::vector<KernelRequest> rocm_ck_operation::requests() {
    complete();
    std::vector<KernelRequest> all(recipe_->kernelCount());
    // The main kernel sees most of the arguments, so its complaint is the most useful.
    for (std::size_t turn = 0; turn < all.size(); ++turn) {
        const std::size_t i = (recipe_->mainKernel() + turn) % all.size();
        all[i] = requestBy(*recipe_, i);
        if (all[i].operation_key == 0)
            requestBy(*recipe_->fallback(), i);
    }
    return all;
}

rocm_ck_status rocm_ck_operation::query(const char* where, std::int64_t workspace_limit,
                                        rocm_ck_records** out_answer) {
    std::vector<KernelRequest> all = requests();
    const auto ask = [&](const KernelRequest& request, rocm_ck_records** out) {
        const rocm_ck_request plain = plainRequest(request, workspace_limit);
        return rocm_ck_query(&catalog_, where, &plain, out);
    };
    for (std::size_t i = 0; i < all.size() && recipe_->fallback() != nullptr; ++i)
        if (all[i].operation_key == 0 || ask(all[i], nullptr) != ROCM_CK_OK)
            if (const KernelRequest other = requestBy(*recipe_->fallback(), i);
                fallsBack(all[i], ask(other, nullptr)))
                all[i] = other;
    const KernelRequest* telling = &all[recipe_->mainKernel()];
    if (all.size() > 1 && ask(*telling, nullptr) == ROCM_CK_OK)
        for (const KernelRequest& request : all)
            if (ask(request, nullptr) != ROCM_CK_OK)
                return ask(request, out_answer);
    return ask(*telling, out_answer);
}

void rocm_ck_operation::prepare(rocm_ck_device device, std::int64_t workspace_limit) {
    launches_.clear();
    is_lowered_ = false;
    const std::vector<KernelRequest> all = requests();
    std::vector<Launch> launches(all.size());
    for (std::size_t turn = 0; turn < all.size(); ++turn) {
        const std::size_t i = (recipe_->mainKernel() + turn) % all.size();
        const rocm_ck_request own = plainRequest(all[i], workspace_limit);
        const Recipe* fallback = recipe_->fallback();
        Launch& launch = launches[i];
        launch.recipe = recipe_.get();
        if (fallback != nullptr && own.operation_key != 0)
            launch.kernel = catalog_.tryLoad(device, own);
        if (fallback != nullptr && launch.kernel == nullptr)
            try {
                launch.kernel =
                    catalog_.load(device, plainRequest(requestBy(*fallback, i), workspace_limit));
                launch.recipe = fallback;
            } catch (const Miss& miss) {
                if (fallsBack(all[i], miss.status()))
                    throw;
            }
        if (launch.kernel == nullptr)
            launch.kernel = catalog_.load(device, own);
    }
    launches_ = std::move(launches);
}

/// The kernels run in turn, so they share what follows the scratch.
std::int64_t rocm_ck_operation::ownWorkspaceOffset() const {
    return detail::ceilDiv(recipe_->scratchBytes(args_), 256) * 256;
}

std::int64_t rocm_ck_operation::workspaceSize() {
    std::int64_t own = 0;
    if (!launches_.empty()) {
        complete();
        for (std::size_t i = 0; i < launches_.size(); ++i)
            own = std::max(own, launches_[i].kernel->workspaceSize(
                                    requestBy(*launches_[i].recipe, i).problem));
    }
    return own > 0 ? ownWorkspaceOffset() + own : recipe_->scratchBytes(args_);
}

void rocm_ck_operation::lower(void* workspace) {
    is_lowered_ = false;
    args_.workspace_ptr = workspace;
    needed_bytes_ = recipe_->scratchBytes(args_);
    const std::int64_t offset = ownWorkspaceOffset();
    // Each kernel checks its own tensors. This sees what only several of them have together, and
    // what is optional for a fallback's kernel.
    if (launches_.size() > 1 || launches_[0].recipe != recipe_.get()) {
        Verdict verdict;
        detail::TableChecks checks(table(), args_, Rules(verdict));
        if (detail::SizeValues sizes{}; !checks.shapes(sizes) || !checks.addresses(needed_bytes_))
            refuse(verdict.message());
    }
    for (std::size_t i = 0; i < launches_.size(); ++i) {
        Launch& launch = launches_[i];
        launch.args = launch.recipe->argsOf(i, args_, workspace);
        launch.args.workspace_ptr =
            workspace != nullptr ? static_cast<char*>(workspace) + offset : nullptr;
        launch.kernel->lower(plainArgs(launch.args), nullptr, launch.steps);
        if (launch.steps.workspace_bytes > 0)
            needed_bytes_ = std::max(needed_bytes_, offset + launch.steps.workspace_bytes);
    }
    is_lowered_ = true;
}

void rocm_ck_operation::run(void* workspace, std::int64_t workspace_bytes, void* stream) {
    if (launches_.empty())
        refuse("it has not been prepared");
    if (!is_lowered_ || workspace != args_.workspace_ptr) {
        complete();
        if (has_empty_batch_)
            return;
        lower(workspace);
    }
    if (workspace_bytes < needed_bytes_)
        refuse("it needs a workspace of ", needed_bytes_, " bytes, not ", workspace_bytes);
    for (const Launch& launch : launches_)
        launch.kernel->requireLoaded();
    for (const Launch& launch : launches_)
        launch.kernel->launch(launch.steps, plainArgs(launch.args), stream);
}
