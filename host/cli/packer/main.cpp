// `rocm-ck pack` alone, so that a build's kernels need not wait for the whole tool.
#include "cli/pack_options.hpp"

int main(int argc, char** argv) {
    using namespace rocm_ck::cli;
    try {
        CommandLine line;
        PackCall pack;
        addPackCommand(line, pack);
        return line.run(argc, argv);
    } catch (const std::exception& error) {
        printError(error.what());
    }
    return kNo;
}
