// The `rocm-ck` command line.
#include "cli/machine_options.hpp"
#include "cli/pack_options.hpp"
#include "cli/split_options.hpp"

#include <csignal>
#include <cstdio>

int main(int argc, char** argv) {
    using namespace rocm_ck::cli;
    // A file size limit should be an error like a full disk, not a signal.
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        CommandLine line;
        PackCall pack;
        SplitCall split;
        MachineCall machine;
        addPackCommands(line, pack);
        addSplitCommands(line, split);
        addMachineCommands(line, machine);
        const int status = line.run(argc, argv);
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
