// What `doctor` prints: findings, each with the command that fixes it.
#pragma once

#include "base/target_id.hpp"
#include "base/text.hpp"
#include "catalogue/packages.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

#include <unistd.h>

#include <string>

namespace rocm_ck::cli {

class Findings {
public:
    static void fine(const std::string& text) { printLine("ok       " + text); }
    static void note(const std::string& text, const std::string& fix) {
        print("note     ", text, fix);
    }

    void problem(const std::string& text, const std::string& fix) {
        ++problems_;
        print("problem  ", text, fix);
    }

    /// Prints the last line, and returns the exit status.
    int conclude() const {
        printLine(problems_ == 0 ? "no problems found" : counted(problems_, "problem", "problems"));
        return problems_ == 0 ? kYes : kNo;
    }

private:
    static void print(const char* label, const std::string& text, const std::string& fix) {
        printLine(label + text);
        printLine("         fix: " + fix);
    }

    std::uint64_t problems_ = 0;
};

inline bool usesApt() { return ::access("/etc/debian_version", F_OK) == 0; }

/// `verb` is "install" or "reinstall".
inline std::string packageCommand(std::string_view verb, std::string_view package) {
    return host::cat(usesApt() ? "sudo apt " : "sudo dnf ", verb, " ", package);
}

inline std::string buildCommand(const host::TargetId& target) {
    return host::cat("ROCM_CK_TARGETS=", target.processor,
                     host::isInWheel()
                         ? " pip install --force-reinstall --no-binary rocm-ck rocm-ck"
                         : " ./dev install PREFIX");
}

/// For rocm_ck's own kernels.
inline std::string commandToGetCode(const host::TargetId& target) {
    const std::string package = host::packageFor(host::kDefaultPackagePrefix, target);
    if (package.empty())
        return buildCommand(target);
    return host::isInWheel() ? host::pipCommand(target.processor)
                             : packageCommand("install", package);
}

} // namespace rocm_ck::cli
