// Reads the report's facts from the code objects themselves, so it covers every op family.
#include "cli/report.hpp"

#include "catalogue/pack_finder.hpp"
#include "object/code_object.hpp"
#include "object/debug_pack.hpp"

#include <algorithm>
#include <set>

namespace rocm_ck::cli {

using namespace host;

namespace {

std::string libraryOf(const FoundPack& found) {
    const std::string_view file = fileNameOf(found.path);
    const PackName name = PackName::of(file);
    return name.processor.empty() ? std::string(file.substr(0, file.rfind('.'))) : name.library;
}

KernelBuild buildOf(const KernelInfo& kernel, std::uint64_t object_bytes) {
    KernelBuild build{.object_bytes = object_bytes};
    for (const Function& pass : kernel.passes) {
        build.vector_registers = std::max(build.vector_registers, pass.vector_registers);
        build.scalar_registers = std::max(build.scalar_registers, pass.scalar_registers);
        build.lds_bytes = std::max(build.lds_bytes, pass.lds_bytes + pass.dynamic_lds_bytes);
        build.scratch_bytes = std::max(build.scratch_bytes, pass.scratch_bytes);
    }
    return build;
}

void addPack(const FoundPack& found, Report& report) {
    const pack::Pack& pack = *found.pack;
    ReportPack summary{found.path, join(pack.targets(), ", "), 0, pack.file().size(), 0};
    const bool is_debug_pack = isDebugPack(pack);
    for (const pack::Entry& entry : pack.entries()) {
        ++summary.objects;
        summary.object_bytes += entry.size;
        if (is_debug_pack) {
            summary.sizes.addDebugRecord(entry.size);
            continue;
        }
        try {
            const Buffer bytes = pack.read(entry);
            summary.sizes.addObject(bytes.view(), entry.name, entry.target);
            const std::string processor = entry.target.substr(0, entry.target.find(':'));
            // The first copy in search order is the one that programs get.
            for (const KernelInfo& kernel : inspectCodeObject(bytes.view()).kernels)
                report.libraries[libraryOf(found)][kernel.name][processor].emplace(
                    entry.target, buildOf(kernel, entry.size));
        } catch (const Malformed& error) {
            report.problems.push_back(cat(found.path, ": '", entry.name, "': ", error.what()));
        } catch (const Error& error) {
            report.problems.emplace_back(error.what());
        }
    }
    report.sizes.add(summary.sizes);
    report.packs.push_back(std::move(summary));
}

/// AMD's processors by generation, then generic targets, then NVIDIA's, then the CPU.
bool comesBefore(const std::string& a, const std::string& b) {
    const auto key = [](const std::string& name) {
        return std::tuple(name == "cpu", name.starts_with("sm_"), name.ends_with("-generic"),
                          std::min(name.size(), name.find('-')), std::string_view(name));
    };
    return key(a) < key(b);
}

void addColumns(Report& report) {
    std::set<std::string> installed;
    for (const auto& [library, kernels] : report.libraries)
        for (const auto& [name, by_processor] : kernels)
            for (const auto& [processor, builds] : by_processor)
                installed.insert(processor);
    std::set<std::string> columns = installed;
    std::map<std::string, std::vector<std::string>> also_served;
    for (const TargetInfo& target : detail::kTargets)
        if (target.built_by_default)
            columns.insert(target.name);
        else if (!installed.contains(target.name) &&
                 installed.contains(std::string(target.generic)))
            also_served[std::string(target.generic)].emplace_back(target.name);
    report.columns.assign(columns.begin(), columns.end());
    std::ranges::sort(report.columns, comesBefore);
    for (const auto& [generic, processors] : also_served)
        report.notes.push_back(cat(generic, " also serves ", join(processors, ", ")));
}

} // namespace

Report gatherReport(const std::vector<std::string>& directories) {
    Report report;
    PackFinder finder(directories, "");
    const Survey survey = finder.survey(nullptr);
    for (const Error& error : ignoredTables(survey))
        report.problems.emplace_back(error.what());
    for (const FoundPack& found : survey.packs)
        try {
            if (found.failure)
                report.problems.emplace_back(found.failure->what());
            else
                addPack(found, report);
        } catch (const Error& error) {
            report.problems.emplace_back(error.what());
        }
    if (report.libraries.empty())
        report.problems.push_back(cat("no kernels are installed in ", join(directories, ", ")));
    addColumns(report);
    return report;
}

ReportCell cellOf(const BuildsByProcessor& kernel, const std::string& processor) {
    if (const auto own = kernel.find(processor); own != kernel.end())
        return {ReportCell::Kind::Native, &own->second};
    const std::string generic(TargetId{processor, {}}.generic());
    if (const auto shared = kernel.find(generic); shared != kernel.end())
        return {ReportCell::Kind::Generic, &shared->second};
    return {};
}

} // namespace rocm_ck::cli
