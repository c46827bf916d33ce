// The exported functions that concern operations and families.
#include "api/c_calls.hpp"
#include "api/operation.hpp"

#include <charconv>

using namespace rocm_ck;
using namespace rocm_ck::host;

namespace {

std::string textOf(const FamilyTable& table, const DimExtent& extent) {
    if (extent.match != DimExtent::Match::Exact)
        return "any";
    if (extent.size < 0)
        return cat(extent.offset);
    return cat(detail::at(table.sizes, extent.size).name.view(),
               extent.divisor != 1 ? cat("/", extent.divisor) : "",
               extent.offset != 0 ? cat("+", extent.offset) : "");
}

rocm_ck_records::Row rowOf(const FamilyTable& table, const TensorEntry& entry) {
    std::vector<std::string> lengths;
    lengths.reserve(entry.extents.size());
    for (int i = 0; i < entry.rank; ++i)
        lengths.push_back(textOf(table, detail::at(entry.extents, i)));
    return {{"name", std::string(entry.name.view())},
            {"kind", entry.is_output ? "output" : "input"},
            {"dtype", enumName(entry.dtype)},
            {"shape", lengths.empty() ? "..." : join(lengths, ", ")},
            {"batched", entry.batch != TensorEntry::Batch::Ignored ? "true" : "false"},
            {"optional", entry.is_optional ? "true" : "false"}};
}

rocm_ck_records::Row rowOf(const ScalarEntry& entry) {
    const bool has_default = entry.source == ScalarEntry::Source::Default;
    std::array<char, 32> number{};
    if (has_default)
        std::to_chars(number.data(), number.data() + number.size() - 1, entry.value);
    return {{"name", std::string(entry.name.view())},
            {"kind", "scalar"},
            {"dtype", enumName(entry.dtype)},
            {"optional", has_default ? "true" : "false"},
            {"default", number.data()}};
}

} // namespace

uint64_t rocm_ck_kernel_operation_key(const rocm_ck_kernel* kernel) {
    return kernel != nullptr ? kernel->operationKey() : 0;
}

const rocm_ck_family* rocm_ck_find_family(const rocm_ck_catalog* catalog, const char* name) {
    if (catalog != nullptr && name != nullptr)
        for (const rocm_ck_family* family : catalog->families())
            if (std::string_view(name) == family->name)
                return family;
    return nullptr;
}

rocm_ck_status rocm_ck_list_operations(rocm_ck_catalog* catalog, rocm_ck_records** out_fields) {
    return produce(out_fields, [&] {
        auto records = std::make_unique<rocm_ck_records>();
        listFields(*required(catalog, "catalog"), *records);
        return records.release();
    });
}

rocm_ck_status rocm_ck_operation_create(rocm_ck_catalog* catalog, const char* name,
                                        const char* const* fields,
                                        rocm_ck_operation** out_operation) {
    return produce(out_operation, [&] {
        auto recipe = makeRecipe(*required(catalog, "catalog"), required(name, "name"), fields);
        return new rocm_ck_operation(*catalog, name, std::move(recipe));
    });
}

void rocm_ck_operation_free(rocm_ck_operation* operation) { delete operation; }

rocm_ck_status rocm_ck_operation_arguments(const rocm_ck_operation* operation,
                                           rocm_ck_records** out_arguments) {
    return produce(out_arguments, [&] {
        const FamilyTable& table = required(operation, "operation")->table();
        auto records = std::make_unique<rocm_ck_records>();
        for (const TensorEntry& entry : table.tensorEntries())
            records->rows.push_back(rowOf(table, entry));
        for (const ScalarEntry& entry : table.scalarEntries())
            if (entry.source != ScalarEntry::Source::Derived)
                records->rows.push_back(rowOf(entry));
        return records.release();
    });
}

rocm_ck_status rocm_ck_operation_bind(rocm_ck_operation* operation, const char* name,
                                      const rocm_ck_tensor* tensor) {
    return guarded([&] { required(operation, "operation")->bind(required(name, "name"), tensor); });
}

rocm_ck_status rocm_ck_operation_set_float(rocm_ck_operation* operation, const char* name,
                                           double value) {
    return guarded([&] { required(operation, "operation")->set(required(name, "name"), value); });
}

rocm_ck_status rocm_ck_operation_set_integer(rocm_ck_operation* operation, const char* name,
                                             int64_t value) {
    return guarded([&] { required(operation, "operation")->set(required(name, "name"), value); });
}

rocm_ck_status rocm_ck_operation_query(rocm_ck_operation* operation, const char* where,
                                       int64_t workspace_limit, rocm_ck_records** out_answer) {
    rocm_ck_status answer = ROCM_CK_OK;
    const rocm_ck_status asked = guarded([&] {
        answer = required(operation, "operation")->query(where, workspace_limit, out_answer);
    });
    if (asked != ROCM_CK_OK && out_answer != nullptr)
        produce(out_answer, [&] {
            return new rocm_ck_records{{{{"reason", rocm_ck_status_name(asked)},
                                         {"message", rocm_ck_last_message()},
                                         {"provisional", "false"}}}};
        });
    return asked != ROCM_CK_OK ? asked : answer;
}

rocm_ck_status rocm_ck_operation_prepare(rocm_ck_operation* operation, rocm_ck_device device,
                                         int64_t workspace_limit) {
    return guarded([&] { required(operation, "operation")->prepare(device, workspace_limit); });
}

rocm_ck_status rocm_ck_operation_workspace_size(rocm_ck_operation* operation, int64_t* out_bytes) {
    return produce(out_bytes, [&] { return required(operation, "operation")->workspaceSize(); });
}

rocm_ck_status rocm_ck_operation_run(rocm_ck_operation* operation, void* workspace,
                                     int64_t workspace_bytes, void* stream) {
    return guarded(
        [&] { required(operation, "operation")->run(workspace, workspace_bytes, stream); });
}
