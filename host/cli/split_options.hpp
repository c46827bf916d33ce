// The options of the commands that take fat binaries apart.
#pragma once

#include "cli/pack_options.hpp"
#include "cli/split_commands.hpp"

namespace rocm_ck::cli {

inline void addSplitCommands(CommandLine& line, SplitCall& call) {
    CLI::App& split =
        line.add(call, "split", "Split fat binaries into host files and a pack per GPU", runSplit);
    split.add_option("INPUT", call.input, "A fat binary, or a tree of files")->required();
    addOutput(split, call.output, "The directory to write into; packs go to its .kpack/");
    addPackSettings(split, call.pack);
    split.add_option("--name", call.name, "What to call the packs (default: INPUT's name)");
    split.add_flag("--link-shim{librocm_ck_shim.so.0}", call.shim,
                   "Link in the library that runs them on any HIP; =PATH says where it is");

    CLI::App& prune =
        line.add(call, "prune", "Copy a fat binary with only some GPUs' code", runPrune);
    prune.add_option("INPUT", call.input, "A fat binary")->required();
    addOutput(prune, call.output, "The file to write");
    prune.add_option("--keep", call.keep, "Target IDs, separated by commas")->required();
}

} // namespace rocm_ck::cli
