// The options of the commands that look at this machine and its kernels.
#pragma once

#include "cli/command_line.hpp"
#include "cli/machine_commands.hpp"

namespace rocm_ck::cli {

inline void addMachineCommands(CommandLine& line, MachineCall& call) {
    CLI::App& query =
        line.add(call, "query", "Say whether a kernel is available, and if not, why", runQuery);
    addJson(query, call.json);
    query.add_option("--target", call.target, "A target ID or a device (default: this machine)");
    query.add_option("NAME", call.name, "A kernel or entry name")->required();

    addJson(line.add(call, "devices", "List devices without starting a GPU runtime", runDevices),
            call.json);
    line.add(call, "doctor", "Find what keeps kernels from running here, and how to fix it",
             runDoctor)
        .add_option("PATH", call.paths, "Examine these split files, trees or wheels instead");

    CLI::App& report = line.add(call, "report", "Show the installed kernels by target", runReport);
    report.add_option("-o,--output", call.output, "Write a self-contained HTML page instead");

    CLI::App& check =
        line.add(call, "check", "Run installed kernels against a reference", runCheck);
    check.add_option("--device", call.device, "cpu, hip:N or cuda:N (default: the best one)");
    check.add_option("PATTERN", call.name, "Only kernels whose names contain this");

    CLI::App& tune =
        line.add(call, "tune", "Time installed kernels, so that the fastest is chosen", runTune);
    addOutput(tune, call.output,
              "The table to write; name it NAME.tuning, and put it beside the packs");
    CLI::App& bench =
        line.add(call, "bench", "Time kernels against the device's bandwidth and BLAS", runBench);
    addJson(bench, call.json);
    bench.add_option("--blas", call.blas,
                     "The rocBLAS or cuBLAS library, or none (default: any that opens)");
    for (CLI::App* command : {&tune, &bench}) {
        command->add_option("--device", call.device,
                            "cpu, hip:N or cuda:N (default: the best one)");
        command->add_option(
            "--shapes", call.shapes,
            "A text or CSV file of sizes, such as M,N,K (default: a built-in list)");
        command->add_option("PATTERN", call.name,
                            "Only operations with a kernel whose name contains this");
    }

    for (CLI::App* command : {&query, &report, &check, &tune, &bench})
        command
            ->add_option("--families", call.families,
                         "A shared library that exports op families of its own")
            ->allow_extra_args(false);
}

} // namespace rocm_ck::cli
