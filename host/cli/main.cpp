// The `rocm-ck` command line.
#include "cli/machine_options.hpp"
#include "cli/pack_options.hpp"
#include "cli/split_options.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace {

/// The next file to be opened would take a closed stream's number, and get its messages. Opened for
/// reading, a stand-in still fails every write.
void fillClosedStreams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (::fcntl(stream, F_GETFD) < 0)
            ::open("/", O_RDONLY);
}

} // namespace

int main(int argc, char** argv) {
    using namespace rocm_ck::cli;
    fillClosedStreams();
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
        if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0)
            return status;
        printError("cannot write to standard output");
    } catch (const std::bad_alloc&) {
        printError("out of memory");
    } catch (const std::exception& error) {
        printError(error.what());
    }
    return kNo;
}
