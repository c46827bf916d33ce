// The parser that each group of commands declares its options to. Only main.cpp includes CLI11,
// which is slow to compile, so the groups are headers.
#pragma once

#include "cli/commands.hpp"
#include "cli/output.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <rocm_ck/rocm_ck.h>

#include <cstdio>
#include <functional>

namespace rocm_ck::cli {

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", std::string("rocm-ck ") + rocm_ck_version());
        app_.footer("Exit status: 0 yes, 1 no or bad data, 2 bad usage.");
        app_.require_subcommand(0, 1);
    }

    /// `call` receives the command's options, and must outlive run().
    template <class Call>
    CLI::App& add(const Call& call, const char* name, const char* description,
                  int (*command)(const Call&)) {
        return *app_.add_subcommand(name, description)->callback([this, &call, command] {
            chosen_ = [&call, command] { return command(call); };
        });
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
        if (chosen_)
            return chosen_();
        std::fputs(app_.help().c_str(), stderr);
        return kBadUsage;
    }

private:
    CLI::App app_{"Packs GPU kernels, and says which ones this machine can run.", "rocm-ck"};
    std::function<int()> chosen_;
};

inline void addJson(CLI::App& command, bool& json) {
    command.add_flag("--json", json, "Print JSON");
}

inline void addOutput(CLI::App& command, std::string& output, const char* description) {
    command.add_option("-o,--output", output, description)->required();
}

} // namespace rocm_ck::cli
