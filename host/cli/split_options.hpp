// The options of the commands that take fat binaries, trees and wheels apart.
#pragma once

#include "cli/pack_options.hpp"
#include "cli/split_commands.hpp"

namespace rocm_ck::cli {

/// Takes one value, and may be given many times.
inline void addRepeated(CLI::App& command, const char* name, std::vector<std::string>& values,
                        const char* type, const char* description) {
    command.add_option(name, values, description)->allow_extra_args(false)->type_name(type);
}

inline void addFileOptions(CLI::App& command, SplitCall& call) {
    addRepeated(command, "--exclude", call.exclusions, "PATTERN",
                "Leave these files as they are, with the host");
    addRepeated(command, "--assign", call.assignments, "PATTERN=PART",
                "Give these files to host, a processor, a family or a group");
    command.add_flag("--drop-signature", call.drop_signature,
                     "Go on with a signed Windows file, whose signature is lost");
    command.add_flag("--dry-run", call.dry_run, "Only list where each file would go, and why")
        ->each([output = command.get_option("--output")](const std::string&) {
            output->required(false);
        });
    addJson(command, call.json);
}

inline void addLayoutOptions(CLI::App& command, SplitCall& call) {
    command.add_flag("--overlays", call.overlays, "Write DIR/host and a directory for each GPU");
    addRepeated(command, "--group", call.groups, "NAME[=IDS]",
                "Make one part for several GPUs, such as gfx110X");
    command.add_option("--name", call.name, "What to call the packs (default: INPUT's name)");
}

inline void addSplitCommands(CommandLine& line, SplitCall& call) {
    CLI::App& split =
        line.add(call, "split", "Split a binary, tree or wheel into a host part and a part per GPU",
                 runSplit);
    split.add_option("INPUT", call.input, "A fat binary, a tree of files, or a wheel")->required();
    addOutput(split, call.output, "The directory to write into");
    addPackSettings(split, call.pack);
    addLayoutOptions(split, call);
    split.add_option("--pack-dir", call.pack_directory,
                     "Where packs go in the output (default: .kpack)");
    split.add_flag("--link-shim{" + std::string(kUsualShim) + "}", call.shim,
                   "Link in the library that runs them on any HIP; =PATH says where it is");
    addFileOptions(split, call);
    split.add_option("--part", call.part, "Only copy this part of a tree that is split already")
        ->excludes("--overlays", "--dry-run", "--group", "--assign", "--exclude");

    CLI::App& prune =
        line.add(call, "prune", "Copy a binary, tree or wheel with only some GPUs' code", runPrune);
    prune.add_option("INPUT", call.input, "A fat binary, a tree of files, or a wheel")->required();
    addOutput(prune, call.output, "The file to write; for a tree or a wheel, the directory");
    prune.add_option("--keep", call.keep, "Target IDs, separated by commas, semicolons or spaces")
        ->required();
    addFileOptions(prune, call);

    CLI::App& merge =
        line.add(call, "merge", "Join split trees that were built for different GPUs", runMerge);
    merge.add_option("DIR", call.inputs, "What split wrote for each build")->required();
    addOutput(merge, call.output, "The directory to write into");
    addLayoutOptions(merge, call);
    addJson(merge, call.json);
}

} // namespace rocm_ck::cli
