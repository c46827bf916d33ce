// `query` and `devices`. Neither starts a GPU runtime.
#include "cli/machine_commands.hpp"
#include "cli/output.hpp"

#include <nlohmann/json.hpp>
#include <rocm_ck/host.hpp>

namespace rocm_ck::cli {

using Json = nlohmann::ordered_json;

namespace {

Json orNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// For the first GPU that has it, else the first GPU. For the CPU only if there is no GPU.
Availability queryThisMachine(const Catalog& catalog, const std::string& name) {
    const std::vector<DeviceInfo> devices = listDevices().value();
    for (const DeviceInfo& each : devices)
        if (Availability answer = catalog.query(each.device, name); answer && each.backend != "cpu")
            return answer;
    return catalog.query(devices.front().device, name);
}

} // namespace

int runQuery(const MachineCall& call) {
    const Catalog catalog;
    const Availability answer =
        call.target ? catalog.query(*call.target, call.name) : queryThisMachine(catalog, call.name);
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
    return kYes;
}

} // namespace rocm_ck::cli
