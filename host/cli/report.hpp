// What `rocm-ck report` shows: the installed kernels by target.
#pragma once

#include "cli/sizes.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace rocm_ck::cli {

/// One kernel as compiled for one target ID. With several passes, each figure is their largest.
struct KernelBuild {
    std::uint64_t object_bytes = 0; ///< of the whole code object, which other kernels may share
    std::uint64_t vector_registers = 0;
    std::uint64_t scalar_registers = 0;
    std::uint64_t lds_bytes = 0;
    std::uint64_t scratch_bytes = 0;
};

/// By target ID: feature variants share their processor.
using Builds = std::map<std::string, KernelBuild>;
using BuildsByProcessor = std::map<std::string, Builds>;

struct ReportCell {
    enum class Kind : std::uint8_t { Native, Generic, Absent };
    Kind kind = Kind::Absent;
    const Builds* builds = nullptr;
};

struct ReportPack {
    std::string path;
    std::string targets;
    std::uint64_t objects = 0;
    std::uint64_t file_bytes = 0;
    std::uint64_t object_bytes = 0;
    Sizes sizes = {};
};

struct Report {
    /// By the NAME of NAME_PROCESSOR.kpack, then by kernel.
    std::map<std::string, std::map<std::string, BuildsByProcessor>> libraries;
    std::vector<std::string> columns; ///< processors that are installed or usually shipped
    std::vector<std::string> notes;   ///< on the processors that have no column
    std::vector<ReportPack> packs;
    Sizes sizes; ///< of all packs
    std::vector<std::string> problems;
};

Report gatherReport(const std::vector<std::string>& directories);
ReportCell cellOf(const BuildsByProcessor& kernel, const std::string& processor);
std::string reportPage(const Report& report);

} // namespace rocm_ck::cli
