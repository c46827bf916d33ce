// Times the kernels that programs get, against the device's bandwidth and the vendor's BLAS.
#include "cli/kernels_on_device.hpp"
#include "cli/output.hpp"
#include "cli/timed_operations.hpp"
#include "cli/vendor_peers.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

namespace rocm_ck::cli {

using namespace host;

namespace {

using Json = nlohmann::ordered_json;

/// Null where there is no figure.
Json ratio(std::optional<double> above, std::optional<double> below) {
    return above && below ? Json(*above / *below) : Json();
}

class Bench {
public:
    Bench(const Catalog& catalog, Device device, const std::optional<std::string>& blas)
        : catalog_(catalog), device_(device), stopwatch_(Stopwatch::on(device)),
          blas_(VendorBlas::open(device, blas)), copy_rate_(copyRate(device, *stopwatch_)) {}

    Json heading() const {
        return {{"device", device_.name()},
                {"target", targetOf(catalog_, device_)},
                {"copy_gb_per_s", ratio(copy_rate_, 1)},
                {"blas", blas_ ? Json(blas_->path()) : Json()},
                {"results", Json::array()}};
    }

    /// Null if no kernel takes these sizes.
    Json time(const Operation& operation, const Sizes& sizes, RandomMemory& memory) {
        for (const Rival& any : operation.kernels)
            if (const auto taken = any.declared.sizesFor(sizes)) {
                const Args args = randomArgs(any.declared, *taken, memory);
                if (const auto problem = any.declared.problemOf(args))
                    return timeSelected(any, sizes, *problem, args, memory);
            }
        return {};
    }

private:
    Json timeSelected(const Rival& any, const Sizes& sizes, const detail::SizeValues& problem,
                      Args args, RandomMemory& memory) {
        const rocm_ck_request request{nullptr,
                                      nullptr,
                                      any.operation_key,
                                      0,
                                      problem.data(),
                                      problem.size(),
                                      std::numeric_limits<std::int64_t>::max()};
        rocm_ck_kernel* selected = nullptr;
        Status(rocm_ck_load(catalog_.handle(), device_.id(), &request, &selected)).orThrow();
        const Kernel kernel = catalog_.load(device_, rocm_ck_kernel_name(selected)).value();
        args.workspace_ptr = memory.tensor(
            kMaxTensors, DataType::U8, static_cast<double>(kernel.workspaceSize(problem).value()));
        const double time =
            stopwatch_->warmed([&](void* stream) { kernel.launch(args, stream).orThrow(); });

        double bytes = 0;
        for (const TensorEntry& entry : any.declared.table().tensorEntries())
            if (detail::at(args.tensors, entry.slot).ptr != nullptr)
                bytes +=
                    any.declared.planOf(entry, problem).elements * dataTypeBits(entry.dtype) / 8;
        std::optional<double> operations;
        std::optional<double> their_time;
        if (any.family == Family<GemmSpec>::name) {
            const GemmSpec spec = decodeSpec<GemmSpec>(any.encoding).value;
            operations = 2.0 * (spec.grouped ? 1 : std::max(args.batch_count, 1));
            for (const std::int64_t length : std::span(problem).first(3))
                *operations *= static_cast<double>(length);
            if (const auto theirs = blas_ ? blas_->product(spec, args) : std::nullopt)
                their_time = stopwatch_->warmed(*theirs);
        }
        return {{"kernel", kernel.name()},
                {"sizes", sizes},
                {"microseconds", time / 1000},
                {"gb_per_s", bytes / time},
                {"of_copy", ratio(bytes / time, copy_rate_)},
                {"tflop_per_s", ratio(operations, 1000 * time)},
                {"of_blas", ratio(their_time, time)}};
    }

    const Catalog& catalog_;
    Device device_;
    std::unique_ptr<Stopwatch> stopwatch_;
    std::optional<VendorBlas> blas_;
    std::optional<double> copy_rate_;
};

std::string figure(const Json& value, int decimals) {
    return value.is_null() ? "-" : fmt::format("{:.{}f}", value.get<double>(), decimals);
}

void printResults(const Json& all) {
    printLine(cat(all["device"].get<std::string>(), " (", all["target"].get<std::string>(),
                  "): a copy moves ", figure(all["copy_gb_per_s"], 0), " GB/s; ",
                  all["blas"].is_null() ? "no BLAS was opened"
                                        : "the BLAS is " + all["blas"].get<std::string>()));
    std::vector<std::vector<std::string>> rows = {
        {"KERNEL", "SIZES", "MICROSECONDS", "GB/S", "OF COPY", "TFLOP/S", "OF BLAS"}};
    for (const Json& row : all["results"])
        rows.push_back({row["kernel"], join(row["sizes"].get<Sizes>(), "x"),
                        figure(row["microseconds"], 1), figure(row["gb_per_s"], 0),
                        figure(row["of_copy"], 2), figure(row["tflop_per_s"], 1),
                        figure(row["of_blas"], 2)});
    printTable(rows);
}

} // namespace

int runBench(const MachineCall& call) {
    if (const Result<Device> named = Device::parse(call.device.value_or("cpu")); !named) {
        printError(named.message());
        return kBadUsage;
    }
    const Catalog catalog = openCatalog(call.families);
    const Device device = deviceFor(catalog, call.device, call.name);
    const std::vector<Operation> operations = operationsToTime(catalog, device, call);
    Bench bench(catalog, device, call.blas);
    Json all = bench.heading();
    for (const Operation& operation : operations) {
        RandomMemory memory(device);
        for (const Sizes& sizes : operation.shapes) {
            // Of the built-in shapes, those that differ from the largest only in their first size.
            if (!call.shapes && sizes.size() > 1 &&
                !std::equal(sizes.begin() + 1, sizes.end(), operation.shapes.back().begin() + 1))
                continue;
            std::string why = "no kernel takes these sizes";
            try {
                if (Json result = bench.time(operation, sizes, memory); !result.is_null()) {
                    all["results"].push_back(std::move(result));
                    continue;
                }
            } catch (const Failure& failure) {
                if (failure.code() != ROCM_CK_OUT_OF_MEMORY)
                    throw;
                why = failure.what();
                memory = RandomMemory(device);
            }
            printError(
                cat("skipped ", operation.kernels[0].name, " at ", join(sizes, "x"), ": ", why));
        }
    }
    if (all["results"].empty())
        throw Error(ROCM_CK_UNSUPPORTED_PROBLEM, "nothing was timed: every shape was skipped");
    if (call.json)
        printJson(all);
    else
        printResults(all);
    return kYes;
}

} // namespace rocm_ck::cli
