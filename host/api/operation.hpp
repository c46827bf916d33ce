// An operation with its bound arguments, and the steps that they were last lowered to.
#pragma once

#include "api/catalog.hpp"
#include "ops/recipe.hpp"

#include <rocm_ck/operation.h>

#include <bitset>

struct rocm_ck_operation {
public:
    rocm_ck_operation(rocm_ck_catalog& catalog, std::string name,
                      std::unique_ptr<rocm_ck::host::Recipe> recipe);

    const rocm_ck::FamilyTable& table() const { return recipe_->table(); }

    void bind(std::string_view name, const rocm_ck_tensor* tensor);
    void set(std::string_view name, double value);
    void set(std::string_view name, std::int64_t value);

    rocm_ck_status query(const char* where, std::int64_t workspace_limit,
                         rocm_ck_records** out_answer);
    void prepare(rocm_ck_device device, std::int64_t workspace_limit);
    std::int64_t workspaceSize();
    void run(void* workspace, std::int64_t workspace_bytes, void* stream);

private:
    struct Launch {
        const rocm_ck_kernel* kernel;
        const rocm_ck::host::Recipe* recipe; ///< the operation's, or its fallback
        rocm_ck::Args args;
        rocm_ck_steps steps;
    };

    template <class... Pieces>
    [[noreturn]] ROCM_CK_COLD void refuse(const Pieces&... pieces) const {
        throw rocm_ck::host::Error(ROCM_CK_INVALID_ARGUMENT, name_, ": ", pieces...);
    }
    template <class Entry>
    const Entry& find(std::span<const Entry> entries, std::string_view name) const;
    void store(const rocm_ck::ScalarEntry& entry, rocm_ck::ScalarValue value);
    void complete();
    std::vector<rocm_ck::host::KernelRequest> requests();
    rocm_ck::host::KernelRequest requestBy(const rocm_ck::host::Recipe& recipe,
                                           std::size_t kernel) const;
    std::int64_t ownWorkspaceOffset() const;
    void lower(void* workspace);

    rocm_ck_catalog& catalog_;
    std::string name_;
    std::unique_ptr<rocm_ck::host::Recipe> recipe_;

    rocm_ck::Args args_{};
    std::array<rocm_ck::index_t, rocm_ck::kMaxTensors> batches_{}; ///< by slot; 1 for none
    std::array<int, rocm_ck::kMaxTensors> ranks_{};                ///< by slot; 0 if it is unbound
    std::bitset<rocm_ck::kMaxScalars> unset_;
    bool has_empty_batch_ = false;

    std::vector<Launch> launches_; ///< empty until it is prepared
    bool is_lowered_ = false;
    std::int64_t needed_bytes_ = 0;
};

namespace rocm_ck::host {

/// Throws for a name that the catalog does not know, and for bad fields.
std::unique_ptr<Recipe> makeRecipe(const rocm_ck_catalog& catalog, std::string_view name,
                                   const char* const* fields);
void listFields(const rocm_ck_catalog& catalog, rocm_ck_records& rows);

} // namespace rocm_ck::host
