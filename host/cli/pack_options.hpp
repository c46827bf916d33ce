// The options of the commands that write and read packs.
#pragma once

#include "cli/command_line.hpp"
#include "cli/pack_commands.hpp"

namespace rocm_ck::cli {

/// An unset shell variable must not quietly mean "no debug pack".
inline CLI::Validator notEmpty() {
    return {[](const std::string& path) { return path.empty() ? "the path is empty" : ""; }, ""};
}

inline void addPackSettings(CLI::App& command, PackSettings& settings) {
    command.add_option("--level", settings.level, "zstd level (default 10; more with --compact)")
        ->check(CLI::Range(1, 22));
    command.add_flag("--compact", settings.compact,
                     "Write the smallest packs; AMD's readers refuse them");
    command.add_flag("--strip-debug", settings.strip_debug, "Drop debug sections");
    command
        .add_option("--debug-pack", settings.debug_pack, "Set debug sections aside in this file")
        ->type_name("FILE")
        ->check(notEmpty());
    command.add_option("-j,--jobs", settings.jobs, "Threads (default: one per core)")
        ->check(CLI::Range(1, 1024));
}

inline void addPackCommand(CommandLine& line, PackCall& call) {
    CLI::App& pack =
        line.add(call, "pack", "Pack code objects, bundles, fat binaries or directories", runPack);
    addOutput(pack, call.output, "The pack to write");
    addPackSettings(pack, call.pack);
    pack.add_option("INPUT", call.inputs, "Files or directories; .tuning tables are embedded")
        ->required();
}

inline void addPackCommands(CommandLine& line, PackCall& call) {
    addPackCommand(line, call);

    CLI::App& list =
        line.add(call, "ls", "List a pack, a bundle, a binary, a tree or a wheel", runList);
    addJson(list, call.json);
    list.add_flag("--sizes", call.sizes,
                  "Show where the bytes go: code, debug information, metadata and the largest "
                  "kernels (default on a terminal)");
    list.add_option("PACK", call.input, "The file to list")->required();

    CLI::App& extract =
        line.add(call, "extract", "Write every entry to DIR/TARGET/NAME.co", runExtract);
    extract.add_option("PACK", call.input, "The pack to read")->required();
    addOutput(extract, call.output, "The directory to write into");
    extract
        .add_option("--debug-pack", call.pack.debug_pack,
                    "Put back what was set aside in this file")
        ->type_name("FILE")
        ->check(notEmpty());

    line.add(call, "verify", "Check packs, and that split files have their own code", runVerify)
        .add_option("PACK", call.inputs, "Packs, split files, trees or wheels")
        ->required();

    CLI::App& bundle =
        line.add(call, "bundle", "Make an offload bundle from the installed packs", runBundle);
    bundle.add_option("NAME", call.name, "A kernel or entry name")->required();
    addOutput(bundle, call.output, "The bundle to write");
}

} // namespace rocm_ck::cli
