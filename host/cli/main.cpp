// The `rocm-ck` command line.
#include "cli/commands.hpp"
#include "cli/output.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <rocm_ck/rocm_ck.h>

#include <csignal>
#include <cstdio>

namespace rocm_ck::cli {
namespace {

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", std::string("rocm-ck ") + rocm_ck_version());
        app_.footer("Exit status: 0 yes, 1 no or bad data, 2 bad usage.");
        app_.require_subcommand(0, 1);
        addPackCommands();
        addSplitCommands();
        addMachineCommands();
    }

    int run(int argc, char** argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            printError(std::string(error.what()) + " (see rocm-ck --help)");
            return kBadUsage;
        }
        if (chosen_ != nullptr)
            return chosen_(call_);
        std::fputs(app_.help().c_str(), stderr);
        return kBadUsage;
    }

private:
    using Command = int (*)(const Invocation&);

    CLI::App& add(const char* name, const char* description, Command command) {
        return *app_.add_subcommand(name, description)->callback([this, command] {
            chosen_ = command;
        });
    }

    void addJson(CLI::App& command) { command.add_flag("--json", call_.json, "Print JSON"); }

    void addOutput(CLI::App& command, const char* description) {
        command.add_option("-o,--output", call_.output, description)->required();
    }

    void addPackSettings(CLI::App& command) {
        command
            .add_option("--level", call_.pack.level, "zstd level (default 10; more with --compact)")
            ->check(CLI::Range(1, 22));
        command.add_flag("--compact", call_.pack.compact,
                         "Use dictionaries and deltas; AMD's readers refuse such packs");
        command.add_flag("--strip-debug", call_.pack.strip_debug, "Drop debug sections");
        command.add_option("-j,--jobs", call_.pack.jobs, "Threads (default: one per core)")
            ->check(CLI::Range(1, 1024));
    }

    void addPackCommands() {
        CLI::App& pack =
            add("pack", "Pack code objects, bundles, fat binaries or directories", runPack);
        addOutput(pack, "The pack to write");
        addPackSettings(pack);
        pack.add_option("INPUT", call_.inputs, "Files or directories; .tuning tables are embedded")
            ->required();

        CLI::App& list = add("ls", "List a pack, a bundle or a fat binary", runList);
        addJson(list);
        list.add_option("PACK", call_.input, "The file to list")->required();

        CLI::App& extract = add("extract", "Write every entry to DIR/TARGET/NAME.co", runExtract);
        extract.add_option("PACK", call_.input, "The pack to read")->required();
        addOutput(extract, "The directory to write into");

        add("verify", "Check every byte of packs", runVerify)
            .add_option("PACK", call_.inputs, "The packs to check")
            ->required();

        CLI::App& bundle =
            add("bundle", "Make an offload bundle from the installed packs", runBundle);
        bundle.add_option("NAME", call_.name, "A kernel or entry name")->required();
        addOutput(bundle, "The bundle to write");
    }

    void addSplitCommands() {
        CLI::App& split =
            add("split", "Split fat binaries into host files and a pack per GPU", runSplit);
        split.add_option("INPUT", call_.input, "A fat binary, or a tree of files")->required();
        addOutput(split, "The directory to write into; packs go to its .kpack/");
        addPackSettings(split);
        split.add_option("--name", call_.name, "What to call the packs (default: INPUT's name)");
        split.add_flag("--link-shim{librocm_ck_shim.so.0}", call_.shim,
                       "Link in the library that runs them on any HIP; =PATH says where it is");

        CLI::App& prune = add("prune", "Copy a fat binary with only some GPUs' code", runPrune);
        prune.add_option("INPUT", call_.input, "A fat binary")->required();
        addOutput(prune, "The file to write");
        prune.add_option("--keep", call_.keep, "Target IDs, separated by commas")->required();
    }

    void addMachineCommands() {
        CLI::App& query =
            add("query", "Say whether a kernel is available, and if not, why", runQuery);
        addJson(query);
        query.add_option("--target", call_.target,
                         "A target ID or a device (default: this machine)");
        query.add_option("NAME", call_.name, "A kernel or entry name")->required();

        addJson(add("devices", "List devices without starting a GPU runtime", runDevices));
        add("doctor", "Find what keeps kernels from running here, and how to fix it", runDoctor);

        add("report", "Show the installed kernels by target", runReport)
            .add_option("-o,--output", call_.output, "Write a self-contained HTML page instead");

        CLI::App& check = add("check", "Run installed kernels against a reference", runCheck);
        check.add_option("--device", call_.device, "cpu, hip:N or cuda:N (default: the best one)");
        check.add_option("PATTERN", call_.name, "Only kernels whose names contain this");

        CLI::App& tune =
            add("tune", "Time installed kernels, so that the fastest is chosen", runTune);
        addOutput(tune, "The table to write; name it NAME.tuning, and put it beside the packs");
        tune.add_option("--device", call_.device, "cpu, hip:N or cuda:N (default: the best one)");
        tune.add_option("--shapes", call_.shapes,
                        "A text or CSV file of sizes, such as M,N,K (default: a built-in list)");
        tune.add_option("PATTERN", call_.name,
                        "Only operations with a kernel whose name contains this");
    }

    CLI::App app_{"Packs GPU kernels, and says which ones this machine can run.", "rocm-ck"};
    Invocation call_;
    Command chosen_ = nullptr;
};

} // namespace
} // namespace rocm_ck::cli

int main(int argc, char** argv) {
    using namespace rocm_ck::cli;
    // A file size limit should be an error like a full disk, not a signal.
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const int status = CommandLine().run(argc, argv);
        if (std::fflush(stdout) == 0)
            return status;
        printError("cannot write to standard output");
    } catch (const std::bad_alloc&) {
        printError("out of memory");
    } catch (const std::exception& error) {
        printError(error.what());
    }
    return kNo;
}
