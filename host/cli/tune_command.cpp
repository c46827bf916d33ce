// Times the installed kernels of each operation over a list of shapes, and writes a tuning table.
#include "backend/backend.hpp"
#include "base/output_file.hpp"
#include "catalogue/tuning.hpp"
#include "cli/kernels_on_device.hpp"
#include "cli/output.hpp"
#include "cli/stopwatch.hpp"
#include "cli/timed_operations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace rocm_ck::cli {

using namespace host;

namespace {

DeviceFacts factsOf(Device device) {
    const rocm_ck_device id = device.id();
    if (id.backend == ROCM_CK_BACKEND_CPU)
        return cpuBackend().devices()[0];
    const Backend& backend = id.backend == ROCM_CK_BACKEND_CUDA ? startCuda() : startHip();
    return backend.devices().at(static_cast<std::size_t>(id.ordinal));
}

class Session {
public:
    Session(const Catalog& catalog, Device device)
        : catalog_(catalog), device_(device), facts_(factsOf(device)),
          stopwatch_(Stopwatch::on(device)) {}

    /// Lines for the table, the fastest first.
    std::vector<std::string> time(const Operation& operation, const Sizes& sizes,
                                  RandomMemory& memory) {
        std::multimap<double, const Rival*> times;
        detail::SizeValues all_sizes{};
        for (const Rival& kernel : operation.kernels)
            if (const auto taken = kernel.declared.sizesFor(sizes)) {
                all_sizes = *taken;
                const Args args = randomArgs(kernel.declared, all_sizes, memory);
                if (const auto problem = kernel.declared.problemOf(args))
                    times.emplace(timeKernel(kernel, *problem, args, memory,
                                             times.empty() ? kNever : times.begin()->first),
                                  &kernel);
            }
        std::vector<std::string> lines;
        for (const auto& [time, kernel] : times) {
            Timing timing{facts_.target.processor, facts_.compute_units, kernel->operation_key,
                          kernel->fingerprint, static_cast<std::uint64_t>(std::ceil(time))};
            timing.problem = all_sizes;
            lines.push_back(cat(timing.str(), " # ", printable(kernel->name), "\n"));
            if (lines.size() == 1)
                printLine(
                    cat(join(sizes, "x"), "  ", kernel->name, "  ", timing.nanoseconds, " ns"));
        }
        std::fflush(stdout);
        return lines;
    }

private:
    static constexpr double kNever = std::numeric_limits<double>::infinity();

    double timeKernel(const InstalledKernel& installed, const ProblemValues& problem, Args args,
                      RandomMemory& memory, double best) {
        const Kernel kernel = catalog_.load(device_, installed.name).value();
        args.workspace_ptr = memory.tensor(
            kMaxTensors, DataType::U8, static_cast<double>(kernel.workspaceSize(problem).value()));
        const auto work = [&](void* stream) { kernel.launch(args, stream).orThrow(); };
        // The first launch of all pays for loading the code.
        if (warm_.insert(installed.fingerprint).second)
            stopwatch_->once(work);
        const double rough = stopwatch_->once(work);
        // Most of the time would otherwise go to kernels that have no chance.
        constexpr double kLongNanoseconds = 1e6;
        return rough > kLongNanoseconds && rough > 3 * best ? rough
                                                            : stopwatch_->steady(work, rough);
    }

    const Catalog& catalog_;
    Device device_;
    DeviceFacts facts_;
    std::unique_ptr<Stopwatch> stopwatch_;
    std::set<std::uint64_t> warm_;
};

/// Returns the number of times written.
std::size_t tuneInto(OutputFile& table, const Catalog& catalog, Device device,
                     const std::vector<Operation>& operations) {
    Session session(catalog, device);
    std::size_t written = 0;
    std::size_t done = 0;
    for (const Operation& operation : operations) {
        printError(cat("[", ++done, "/", operations.size(), "] timing ", operation.kernels[0].name,
                       " and ", counted(operation.kernels.size() - 1, "rival", "rivals"), " at ",
                       counted(operation.shapes.size(), "shape", "shapes"), " on ", device.name()));
        RandomMemory memory(device);
        for (const Sizes& sizes : operation.shapes)
            try {
                const std::vector<std::string> lines = session.time(operation, sizes, memory);
                if (lines.empty())
                    printError(cat("skipped ", join(sizes, "x"), ": no kernel takes these sizes"));
                table.write(join(lines, ""));
                written += lines.size();
            } catch (const Failure& failure) {
                if (failure.code() != ROCM_CK_OUT_OF_MEMORY)
                    throw;
                printError(cat("skipped ", join(sizes, "x"), ": ", failure.what()));
                memory = RandomMemory(device);
            }
    }
    return written;
}

} // namespace

int runTune(const MachineCall& call) {
    if (const Result<Device> named = Device::parse(call.device.value_or("cpu")); !named) {
        printError(named.message());
        return kBadUsage;
    }
    if (call.shapes && identityOf(call.output) &&
        identityOf(call.output) == identityOf(*call.shapes))
        throw Error(ROCM_CK_INVALID_ARGUMENT, "the output would replace the input ", *call.shapes);
    const Catalog catalog = openCatalog(call.families);
    const Device device = deviceFor(catalog, call.device, call.name);
    const std::vector<Operation> operations = operationsToTime(catalog, device, call);

    OutputFile table(call.output);
    table.write(tuningTableHeading());
    const std::size_t written = tuneInto(table, catalog, device, operations);
    if (written == 0)
        throw Error(ROCM_CK_UNSUPPORTED_PROBLEM, "nothing was timed: every shape was skipped");
    table.commit();
    printLine(cat(call.output, ": ", counted(written, "time", "times"), " of ",
                  counted(operations.size(), "operation", "operations")));
    if (!call.output.ends_with(kTuningExtension))
        printError(cat("warning: only a table whose name ends in ", kTuningExtension, " is found"));
    return kYes;
}

} // namespace rocm_ck::cli
