// The exported functions. Each checks its pointers, and turns exceptions into a status.
#include "api/c_calls.hpp"
#include "api/catalog.hpp"
#include "api/devices.hpp"
#include "base/uncancellable.hpp"

#include <rocm_ck/rocm_ck.h>

#include <cstdio>

using namespace rocm_ck::host;

namespace {

// A fixed buffer, so that even running out of memory can be reported.
thread_local std::array<char, 2048> last_message{};

template <class Range, class ToRow>
rocm_ck_records* recordsOf(const Range& items, ToRow to_row) {
    auto records = std::make_unique<rocm_ck_records>();
    for (const auto& item : items)
        records->rows.push_back(to_row(item));
    return records.release();
}

const char* textOf(bool value) { return value ? "true" : "false"; }

rocm_ck_records::Row rowOf(const InventoryItem& item) {
    rocm_ck_records::Row row{
        {"name", item.kernel},
        {"code_target", item.target},
        {"pack", item.pack},
        {"entry", item.entry},
        {"reason", rocm_ck_status_name(item.obstacle ? item.obstacle->status() : ROCM_CK_OK)},
        {"message", item.obstacle ? item.obstacle->what() : ""},
        {"spec", item.spec_json}};
    if (item.descriptor) {
        row["family"] = item.descriptor->family;
        row["fingerprint"] = hex(item.descriptor->header.fingerprint);
        row["operation_key"] = hex(item.descriptor->header.operation_key);
        for (const char byte : item.descriptor->spec)
            row["encoding"] += hex(static_cast<std::uint8_t>(byte)).substr(14);
    }
    return row;
}

void answerFor(rocm_ck_catalog& catalog, const Destination& destination,
               const rocm_ck_request& request, rocm_ck_records::Row& row) {
    row["target"] = destination.target.str();
    row["provisional"] = textOf(!destination.caveat.empty());
    Found found = catalog.query(destination, request);
    if (!destination.caveat.empty())
        found.assumptions.push_back(destination.caveat);
    row["kernel"] = found.kernel;
    row["code_target"] = found.code_target;
    row["pack"] = found.pack;
    row["provisional"] = textOf(!found.assumptions.empty());
    row["message"] = printable(
        cat("'", found.kernel, "' on ", row["target"], " is available: ", found.code_target,
            " code in ", found.pack, found.assumptions.empty() ? "" : ", assuming that ",
            join(found.assumptions, " and that "),
            found.ignored_tables.empty() ? "" : "; a tuning table is ignored: ",
            join(found.ignored_tables, "; ")));
}

void answer(rocm_ck_catalog& catalog, const char* where, const rocm_ck_request& request,
            rocm_ck_records::Row& row) {
    const Uncancellable scope;
    try {
        answerFor(catalog, destinationOf(where), request, row);
    } catch (const UnlistedDevice&) {
        row["provisional"] = textOf(true);
        throw;
    } catch (const Miss& miss) {
        row["package"] = miss.package();
        if (miss.sound_entry) {
            row["pack"] = miss.sound_entry->pack;
            row["code_target"] = miss.sound_entry->code_target;
        }
        throw;
    }
}

rocm_ck_status copy(rocm_ck_device device, void* to, const void* from, size_t size,
                    CopyDirection direction) {
    return guarded([&] {
        Backend& backend = backendOf(device);
        if (size > 0)
            backend.copy(device.ordinal, required(to, "to"), required(from, "from"), size,
                         direction);
    });
}

} // namespace

rocm_ck_status rocm_ck::host::fail(rocm_ck_status status, const char* message) {
    std::snprintf(last_message.data(), last_message.size(), "%s", message);
    return status;
}

const char* rocm_ck_version() { return ROCM_CK_VERSION_TEXT; }
const char* rocm_ck_last_message() { return last_message.data(); }

const char* rocm_ck_status_name(rocm_ck_status status) {
    switch (status) {
    case ROCM_CK_OK: return "ok";
    case ROCM_CK_INVALID_ARGUMENT: return "invalid_argument";
    case ROCM_CK_INVALID_TARGET: return "invalid_target";
    case ROCM_CK_LAUNCH_LIMIT: return "launch_limit";
    case ROCM_CK_RELEASED: return "released";
    case ROCM_CK_OUT_OF_MEMORY: return "out_of_memory";
    case ROCM_CK_IO_ERROR: return "io_error";
    case ROCM_CK_INTERNAL_ERROR: return "internal_error";
    case ROCM_CK_NO_PACK: return "no_pack";
    case ROCM_CK_WRONG_TARGET: return "wrong_target";
    case ROCM_CK_NO_KERNEL: return "no_kernel";
    case ROCM_CK_DAMAGED_PACK: return "damaged_pack";
    case ROCM_CK_PACK_TOO_NEW: return "pack_too_new";
    case ROCM_CK_FEATURE_MISMATCH: return "feature_mismatch";
    case ROCM_CK_KERNEL_TOO_NEW: return "kernel_too_new";
    case ROCM_CK_RUNTIME_TOO_OLD: return "runtime_too_old";
    case ROCM_CK_UNSUPPORTED_PROBLEM: return "unsupported_problem";
    case ROCM_CK_INVALID_CODE_OBJECT: return "invalid_code_object";
    case ROCM_CK_OTHER_TARGETS: return "other_targets";
    case ROCM_CK_NO_RUNTIME: return "no_runtime";
    case ROCM_CK_NO_DEVICE: return "no_device";
    case ROCM_CK_RUNTIME_ERROR: return "runtime_error";
    case ROCM_CK_STATUS_LIMIT: break;
    }
    return "unknown";
}

size_t rocm_ck_records_count(const rocm_ck_records* records) {
    return records != nullptr ? records->rows.size() : 0;
}

const char* rocm_ck_records_get(const rocm_ck_records* records, size_t row, const char* field) {
    if (row >= rocm_ck_records_count(records) || field == nullptr)
        return "";
    const auto found = records->rows[row].find(field);
    return found != records->rows[row].end() ? found->second.c_str() : "";
}

void rocm_ck_records_free(rocm_ck_records* records) { delete records; }

rocm_ck_status rocm_ck_list_devices(rocm_ck_records** out_devices) {
    return produce(out_devices, [] {
        const Uncancellable scope;
        return recordsOf(knownDevices(), [](const KnownDevice& device) {
            return rocm_ck_records::Row{{"device", deviceName(device.id)},
                                        {"backend", backendName(device.id)},
                                        {"target", device.destination.target.str()},
                                        {"provisional", textOf(device.provisional)}};
        });
    });
}

rocm_ck_status rocm_ck_parse_device(const char* text, rocm_ck_device* out_device) {
    return produce(out_device, [&] { return parseDevice(required(text, "text")); });
}

rocm_ck_status rocm_ck_allocate(rocm_ck_device device, size_t size, void** out_memory) {
    // Never null, which a launch would take for an unset tensor.
    return produce(out_memory,
                   [&] { return backendOf(device).allocate(device.ordinal, size > 0 ? size : 1); });
}

rocm_ck_status rocm_ck_free(rocm_ck_device device, void* memory) {
    return guarded([&] {
        if (memory != nullptr)
            backendOf(device).free(device.ordinal, memory);
    });
}

rocm_ck_status rocm_ck_upload(rocm_ck_device device, void* to, const void* from, size_t size) {
    return copy(device, to, from, size, CopyDirection::ToDevice);
}

rocm_ck_status rocm_ck_download(rocm_ck_device device, void* to, const void* from, size_t size) {
    return copy(device, to, from, size, CopyDirection::ToHost);
}

rocm_ck_status rocm_ck_synchronize(rocm_ck_device device, void* stream) {
    return guarded([&] { backendOf(device).synchronize(device.ordinal, stream); });
}

rocm_ck_status rocm_ck_open(const rocm_ck_catalog_options* options, rocm_ck_catalog** out_catalog) {
    return produce(out_catalog, [&] {
        return new rocm_ck_catalog(options != nullptr ? *options : rocm_ck_catalog_options{});
    });
}

void rocm_ck_close(rocm_ck_catalog* catalog) {
    const Uncancellable scope;
    delete catalog;
}

rocm_ck_status rocm_ck_release(rocm_ck_catalog* catalog) {
    return guarded([&] { required(catalog, "catalog")->release(); });
}

rocm_ck_status rocm_ck_list_directories(rocm_ck_catalog* catalog,
                                        rocm_ck_records** out_directories) {
    return produce(out_directories, [&] {
        return recordsOf(required(catalog, "catalog")->directories(), [](const std::string& path) {
            return rocm_ck_records::Row{{"path", path}};
        });
    });
}

rocm_ck_status rocm_ck_list_kernels(rocm_ck_catalog* catalog, rocm_ck_records** out_kernels) {
    return produce(out_kernels,
                   [&] { return recordsOf(required(catalog, "catalog")->inventory(), rowOf); });
}

rocm_ck_status rocm_ck_query(rocm_ck_catalog* catalog, const char* where,
                             const rocm_ck_request* request, rocm_ck_records** out_answer) {
    rocm_ck_records::Row row;
    const rocm_ck_status status = guarded([&] {
        answer(*required(catalog, "catalog"), required(where, "where"),
               *required(request, "request"), row);
    });
    if (out_answer == nullptr)
        return status;
    const rocm_ck_status reported = produce(out_answer, [&] {
        row["reason"] = rocm_ck_status_name(status);
        row.emplace("provisional", textOf(false));
        row.emplace("message", rocm_ck_last_message());
        return new rocm_ck_records{{std::move(row)}};
    });
    return reported != ROCM_CK_OK ? reported : status;
}

rocm_ck_status rocm_ck_best_device(rocm_ck_catalog* catalog, const rocm_ck_request* request,
                                   rocm_ck_device* out_device) {
    return produce(out_device, [&] {
        return required(catalog, "catalog")->bestDevice(*required(request, "request"));
    });
}

rocm_ck_status rocm_ck_load(rocm_ck_catalog* catalog, rocm_ck_device device,
                            const rocm_ck_request* request, rocm_ck_kernel** out_kernel) {
    return produce(out_kernel, [&] {
        return required(catalog, "catalog")->load(device, *required(request, "request"));
    });
}

rocm_ck_status rocm_ck_preload(rocm_ck_catalog* catalog, rocm_ck_device device,
                               const rocm_ck_request* request) {
    return guarded(
        [&] { required(catalog, "catalog")->preload(device, *required(request, "request")); });
}

const char* rocm_ck_kernel_name(const rocm_ck_kernel* kernel) {
    return kernel != nullptr ? kernel->name().c_str() : "";
}

rocm_ck_status rocm_ck_workspace_size(const rocm_ck_kernel* kernel, const int64_t* problem,
                                      size_t problem_size, int64_t* out_bytes) {
    return produce(out_bytes, [&] {
        return required(kernel, "kernel")
            ->workspaceSize(problemValues(required(problem, "problem"), problem_size));
    });
}

rocm_ck_status rocm_ck_launch(const rocm_ck_kernel* kernel, const rocm_ck_args* args,
                              const uint8_t* scalar_types, void* stream) {
    return guarded(
        [&] { required(kernel, "kernel")->launch(*required(args, "args"), scalar_types, stream); });
}

rocm_ck_status rocm_ck_launch_plain(const rocm_ck_kernel* kernel, const rocm_ck_launch_shape* shape,
                                    const rocm_ck_argument* arguments, size_t count, void* stream) {
    return guarded([&] {
        required(kernel, "kernel")
            ->launchPlain(*required(shape, "shape"),
                          {count > 0 ? required(arguments, "arguments") : nullptr, count}, stream);
    });
}
