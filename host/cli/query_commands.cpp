// `query` and `devices`. Neither starts a GPU runtime.
#include "backend/vendors.hpp"
#include "cli/kernels_on_device.hpp"
#include "cli/machine_commands.hpp"
#include "cli/output.hpp"

#include <nlohmann/json.hpp>
#include <rocm_ck/host.hpp>

#include <algorithm>

namespace rocm_ck::cli {

using Json = nlohmann::ordered_json;

namespace {

Json orNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

bool mayHaveUnlistedGpus() {
    return std::ranges::any_of(host::vendors(),
                               [](const host::Vendor& vendor) { return vendor.view().unlisted; });
}

void restate(Availability& answer, rocm_ck_status code, std::string message_with_assumption) {
    static_cast<Status&>(answer) = Status(code, std::move(message_with_assumption));
    answer.provisional = true;
}

/// librocm_ck answers whether a name can be loaded, and an entry of several kernels cannot. This
/// command also serves to ask whether an entry is installed.
Availability ask(const Catalog& catalog, const std::string& where, const std::string& name) {
    Availability answer = catalog.query(where, name);
    if (answer.code() == ROCM_CK_INVALID_ARGUMENT && !answer.pack.empty())
        restate(answer, ROCM_CK_OK,
                host::cat("'", name, "' on ", answer.target, " is available: ", answer.code_target,
                          " code in ", answer.pack,
                          ", assuming that its kernels are loaded by their own names"));
    return answer;
}

/// For the first GPU that has it, else the first GPU. For the CPU only if there is no GPU.
Availability queryThisMachine(const Catalog& catalog, const std::string& name) {
    const std::vector<DeviceInfo> devices = listDevices().value();
    for (const DeviceInfo& each : devices)
        if (Availability answer = ask(catalog, each.device.name(), name);
            answer && each.backend != "cpu")
            return answer;
    Availability answer = ask(catalog, devices.front().device.name(), name);
    if (devices.front().backend != "cpu")
        return answer;
    for (const host::Vendor& vendor : host::vendors())
        if (!vendor.view().offered.empty())
            return catalog.query(host::cat(vendor.name, ":0"), name);
    if (mayHaveUnlistedGpus())
        restate(answer, answer.code(),
                answer.message() + ", assuming that WSL offers no GPU: give --target for one");
    return answer;
}

} // namespace

int runQuery(const MachineCall& call) {
    const Catalog catalog = openCatalog(call.families);
    const Availability answer =
        call.target ? ask(catalog, *call.target, call.name) : queryThisMachine(catalog, call.name);
    if (answer.code() == ROCM_CK_INVALID_TARGET || answer.code() == ROCM_CK_INVALID_ARGUMENT) {
        printError(answer.message());
        return kBadUsage;
    }
    if (call.json)
        printJson({{"available", static_cast<bool>(answer)},
                   {"reason", answer.reason()},
                   {"message", answer.message()},
                   {"code_target", orNull(answer.code_target)},
                   {"pack", orNull(answer.pack)},
                   {"package", orNull(answer.package)},
                   {"target", orNull(answer.target)},
                   {"kernel", orNull(answer.kernel)},
                   {"provisional", answer.provisional}});
    else
        printLine(answer.message());
    return answer ? kYes : kNo;
}

int runDevices(const MachineCall& call) {
    Json devices = Json::array();
    std::vector<std::vector<std::string>> rows{{"DEVICE", "TARGET"}};
    for (const DeviceInfo& each : listDevices().value()) {
        devices.push_back({{"backend", each.backend},
                           {"target", each.target},
                           {"device", each.device.name()},
                           {"ordinal", each.device.id().ordinal},
                           {"provisional", each.provisional}});
        rows.push_back({each.device.name(), each.target});
    }
    if (call.json)
        printJson({{"devices", devices}});
    else
        printTable(rows);
    if (mayHaveUnlistedGpus())
        printError("on WSL only a runtime can list the GPUs; `rocm-ck doctor` starts one");
    return kYes;
}

} // namespace rocm_ck::cli
