#include "split/wheel/wheels.hpp"

#include "object/split_marker.hpp"
#include "split/conversion.hpp"
#include "split/splitter.hpp"
#include "split/wheel/carried_shim.hpp"
#include "split/wheel/output_wheel.hpp"

#include <unistd.h>

#include <list>

namespace rocm_ck::host::wheel {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// What splitting and pruning a wheel share.
class WheelJob {
public:
    WheelJob(const std::string& input, const std::string& directory, SplitOptions options)
        : options_(std::move(options)), input_(input), directory_(directory) {
        if (directory.empty() && !options_.dry_run)
            refuse("the output directory has no name");
        if (options_.overlays)
            refuse("--overlays is for trees: a wheel is split into wheels");
        // A dry run unpacks too, but must leave the output alone.
        staging_ = std::make_unique<Staging>(options_.dry_run ? fs::temp_directory_path().string()
                                                              : directory);
    }

    template <class Convert>
    SplitReport run(Convert convert) {
        try {
            surveyInto(report_, input_.unpack(*staging_, options_), options_.rules);
            report_.bytes_before = input_.file().size();
            convert();
        } catch (const Error& error) {
            throw Error(error.status(), input_.inOwnWords(error.what()));
        }
        for (std::string& warning : report_.warnings)
            warning = input_.inOwnWords(warning);
        report_.packs.clear();
        return std::move(report_);
    }

protected:
    Staging* stagingUnlessDry() { return options_.dry_run ? nullptr : staging_.get(); }
    std::string pathOf(const std::string& file) const { return fs::path(directory_) / file; }

    OutputWheel& addWheel(const FileName& name, std::string_view part) {
        if (identityOf(pathOf(name.str())) == input_.file().identity())
            refuse("the output would replace the input ", input_.file().path());
        OutputWheel& wheel = wheels_.emplace_back(input_, name, *staging_);
        parts_of_wheels_.emplace_back(part);
        for (const Member& member : report_.members)
            if (!member.isDirectory() && (part.empty() || member.part == part))
                wheel.add(member);
        return wheel;
    }

    /// The first wheel is the host's. If nothing has `changed`, it is a copy of the input.
    void publish(bool changed) {
        auto part = parts_of_wheels_.begin();

        for (OutputWheel& wheel : wheels_) {
            if (changed)
                wheel.write(options_);
            else
                copyNode(nodeAt(input_.file().path()), wheel.path());
            report_.wheels.push_back({pathOf(wheel.name().str()), 0, File(wheel.path()).size()});
            report_.parts.bytes[part->empty() ? std::string(kHostPart) : *part] =
                report_.wheels.back().bytes;
            ++part;
        }
        if (input_.file().changedSinceOpened())
            throw Error(ROCM_CK_IO_ERROR, input_.file().path(), " changed while it was being read");
        if (changed && (input_.find(input_.infoDirectory() + "RECORD.jws") != nullptr ||
                        input_.find(input_.infoDirectory() + "RECORD.p7s") != nullptr))
            report_.warnings.push_back(input_.file().path() + " loses the signature of its RECORD");

        const DirectoryLock lock(directory_);
        const auto held = Staging::holdSignals();
        std::error_code absent;
        for (const RewrittenFile& wheel : report_.wheels)
            if (fs::is_directory(wheel.path, absent))
                refuse(wheel.path, " is in the way: it is a directory");
        // An earlier host wheel goes first and the new one comes last, so that none ever stands
        // beside another build's device wheels.
        if (wheels_.size() > 1)
            removeEarlier();
        for (auto wheel = wheels_.rbegin(); wheel != wheels_.rend(); ++wheel)
            Staging::publish(wheel->path(), pathOf(wheel->name().str()));
    }

    SplitOptions options_;
    InputWheel input_;
    std::string directory_;
    std::unique_ptr<Staging> staging_;
    SplitReport report_;

private:
    void removeEarlier() const {
        const std::string host = wheels_.front().name().str();
        const std::string start =
            normalised(input_.name().distribution + std::string(kDeviceInfix), '_');
        ::unlink(pathOf(host).c_str());
        for (const std::string& file : listDirectory(directory_))
            if (file.starts_with(start) && file.find('-') != std::string::npos &&
                file.substr(file.find('-')) == host.substr(host.find('-')))
                ::unlink(pathOf(file).c_str());
    }

    std::list<OutputWheel> wheels_;
    std::vector<std::string> parts_of_wheels_; ///< empty for one that holds everything
};

class WheelPruner : public WheelJob {
public:
    using WheelJob::WheelJob;

    void convert(const KeptTargets& keep) {
        const Names dropped = pruneMembers(report_, keep, options_, stagingUnlessDry());
        if (options_.dry_run)
            return;
        addWheel(input_.name(), "");
        publish(!dropped.empty() || !report_.files.empty());
    }
};

class WheelSplitter : public WheelJob {
public:
    using WheelJob::WheelJob;

    void convert() {
        DebugFile debug(options_);
        // A device wheel's files are where they belong.
        if (normalised(project()).find(kDeviceInfix) != std::string::npos &&
            std::ranges::count(report_.members, Member::Role::Fat, &Member::role) == 0)
            for (Member& member : report_.members)
                member.part = kHostPart;
        splitMembers(
            report_, [this](const Member& member) { return siteOf(member); }, options_,
            stagingUnlessDry(), debug.staged());
        addOwnFiles(debug);
        const Parts& parts = report_.parts = Parts(report_.members, options_.rules);
        if (options_.dry_run)
            return;
        const bool changed = parts.bytes.size() > 1 || !report_.files.empty();
        FileName name = input_.name();
        if (!shim_directories_.empty())
            name.requireGlibc(shim_->glibc, shim_->machine);
        OutputWheel& host = addWheel(name, kHostPart);
        host.addInfo("METADATA", hostMetadata(parts).str());
        host.addInfo("WHEEL", descriptionFor(name).str());
        if (!shim_directories_.empty() && !options_.shim_notices.empty())
            host.addInfo(cat("licenses/", kShimFile, ".txt"), options_.shim_notices);
        for (const auto& [part, bytes] : parts.bytes)
            if (part != kHostPart)
                addDeviceWheel(name, part, parts);
        publish(changed);
        debug.publish();
    }

private:
    std::string project() const { return input_.metadata().first("Name"); }
    static std::string extraFor(std::string_view name) { return normalised(cat("device-", name)); }
    std::string projectFor(std::string_view part) const {
        return normalised(cat(project(), kDeviceInfix, part));
    }
    std::string exactly(const std::string& name) const {
        return cat(name, "==", input_.metadata().first("Version"));
    }

    /// The directory of the wheel, with its slash, for the packs and the shim of one member. No
    /// relative path leads from one of a wheel's destinations to another on every system, so each
    /// has its own.
    std::string homeOf(const std::string& name) const {
        const std::string data = input_.dataDirectory();
        std::string own = packDirectoryOf(options_, normalised(project(), '_') + ".device");
        const bool is_pure = lowerCase(input_.description().first("Root-Is-Purelib")) == "true";
        const std::string scheme = name.starts_with(data) ? std::string(split(name, '/')[1]) : "";
        if (scheme.empty() || scheme == (is_pure ? "purelib" : "platlib"))
            return own;
        if (scheme == "purelib" || scheme == "platlib")
            return cat(data, scheme, "/", own, scheme, "/");
        if (scheme == "scripts" || scheme == "data")
            return cat(data, "data/lib/", own);
        throw Malformed("installers differ in where they put a wheel's ", scheme);
    }

    Site siteOf(const Member& member) {
        const std::string home = homeOf(member.name);
        const auto seen = [&](const std::string& name) {
            return relativeTo(input_.installedName(member.name), input_.installedName(name));
        };
        const std::string stem = home + packsNameOf(options_, normalised(project(), '_'));
        Site site{stem, seen(stem), "",
                  cat("pip install '", project(), "[device-", kTargetPlaceholder,
                      "]==", input_.metadata().first("Version"), "'")};
        if (!member.kind.windows) {
            requireShimFor(member);
            site.shim = "$ORIGIN/" + seen(cat(home, kShimFile));
        }
        return site;
    }

    /// First called before there are threads.
    void requireShimFor(const Member& member) {
        if (!shim_)
            shim_ = std::make_unique<CarriedShim>(options_.shim);
        if (member.kind.machine != shim_->machine || input_.name().platform.starts_with("musl"))
            refuse(member.source, " is for ", input_.name().platform, " on ", member.kind.machine,
                   ", and the shim for glibc on ", shim_->machine,
                   ": name another with --link-shim=FILE, or use prune");
    }

    void addOwnFiles(const DebugFile& debug) {
        std::vector<Member> added;
        for (const Member& member : report_.members)
            if (member.role == Member::Role::Split && member.kind.role == FileKind::Role::Fat &&
                !member.kind.windows)
                shim_directories_.insert(homeOf(member.name));
        for (const std::string& home : shim_directories_) {
            Member& shim = added.emplace_back(
                newMember(cat(home, kShimFile), "it runs split files on any HIP"));
            shim.staged = shim_->path;
            shim.status.st_mode |= S_IXUSR | S_IXGRP | S_IXOTH;
        }
        if (!shim_directories_.empty() && !shim_->unusual.empty())
            report_.warnings.push_back(cat(shim_->path, " needs ", join(shim_->unusual, ", "),
                                           ", which manylinux does not promise: to publish the "
                                           "wheel, use an installed rocm-ck"));
        if (debug.isWritten()) {
            Member& pack = added.emplace_back(
                newMember(cat(homeOf(""), fileNameOf(options_.debug_pack)), "it is a debug pack"));
            pack.role = Member::Role::DebugPack;
            pack.part = kDebugPart;
            pack.staged = debug.staged();
        }
        addMembers(report_.members, std::move(added), "choose another --pack-dir");
    }

    Headers hostMetadata(const Parts& parts) const {
        std::map<std::string, Names> extras = parts.by_gpu;
        for (const std::string& part : parts.deviceParts()) {
            extras[part].insert(part);
            extras[part].merge(parts.dependenciesOf(part));
            extras["all"].insert(part);
        }
        if (parts.bytes.contains(std::string(kDebugPart)))
            extras[std::string(kDebugPart)].emplace(kDebugPart);
        Headers metadata = input_.metadata();
        metadata.replace("Metadata-Version", {metadataVersion()});
        for (const auto& [name, needed] : extras) {
            const std::string extra = extraFor(name);
            for (const std::string& existing : input_.metadata().all("Provides-Extra"))
                if (normalised(existing) == extra)
                    refuse(input_.file().path(), " has an extra named ", existing, " already");
            // Before 23.3, pip does not take sm_90 and sm-90 for one name.
            for (const std::string& spelling : Names{extra, "device-" + name}) {
                metadata.add("Provides-Extra", spelling);
                for (const std::string& part : needed)
                    metadata.add("Requires-Dist",
                                 cat(exactly(projectFor(part)), "; extra == \"", spelling, "\""));
            }
        }
        return metadata;
    }

    /// Extras came with 2.1.
    std::string metadataVersion() const {
        const std::string version = input_.metadata().first("Metadata-Version");
        return version.starts_with("1.") || version == "2.0" || version.empty() ? "2.1" : version;
    }

    Headers descriptionFor(const FileName& name) const {
        Headers description = input_.description();
        description.replace("Tag", name.tags());
        return description;
    }

    bool isLicense(const std::string& name) const {
        if (!name.starts_with(input_.infoDirectory()))
            return false;
        const std::string rest = lowerCase(name.substr(input_.infoDirectory().size()));
        return rest.starts_with("licen") || rest.starts_with("copying") ||
               rest.starts_with("notice") || rest.starts_with("authors");
    }

    void addDeviceWheel(FileName name, const std::string& part, const Parts& parts) {
        name.distribution = normalised(projectFor(part), '_');
        OutputWheel& wheel = addWheel(name, part);
        for (const Member& member : report_.members)
            if (member.isFile() && isLicense(member.name))
                wheel.add(member);

        const std::string summary = part == kDebugPart
                                        ? "Debug information for the GPU code of " + project()
                                        : cat("GPU code of ", project(), " for ", part);
        Headers metadata;
        metadata.add("Metadata-Version", metadataVersion());
        metadata.add("Name", projectFor(part));
        metadata.add("Version", input_.metadata().first("Version"));
        metadata.add("Summary", summary);
        for (const char* key :
             {"Author", "Author-email", "Maintainer", "Maintainer-email", "Home-page",
              "Project-URL", "License", "License-Expression", "License-File", "Requires-Python"})
            for (const std::string& value : input_.metadata().all(key))
                metadata.add(key, value);
        metadata.add("Requires-Dist", exactly(project()));
        for (const std::string& other : parts.dependenciesOf(part))
            metadata.add("Requires-Dist", exactly(projectFor(other)));
        metadata.add("Description-Content-Type", "text/plain");
        metadata.setBody(cat(summary, ". Install it with: pip install '", project(), "[",
                             extraFor(part), "]'\n"));
        wheel.addInfo("METADATA", metadata.str());
        Headers description = descriptionFor(name);
        description.replace("Generator", {"rocm-ck"});
        wheel.addInfo("WHEEL", description.str());
    }

    std::unique_ptr<CarriedShim> shim_;
    Names shim_directories_;
};

} // namespace

SplitReport splitWheel(const std::string& input, const std::string& directory,
                       SplitOptions options) {
    if (!options.debug_pack.empty() && identityOf(input) &&
        identityOf(options.debug_pack) == identityOf(input))
        refuse("the debug pack ", options.debug_pack, " would change the input ", input);
    WheelSplitter splitter(input, directory, std::move(options));
    return splitter.run([&] { splitter.convert(); });
}

SplitReport pruneWheel(const std::string& input, const std::string& directory,
                       const KeptTargets& keep, SplitOptions options) {
    WheelPruner pruner(input, directory, std::move(options));
    return pruner.run([&] { pruner.convert(keep); });
}

} // namespace rocm_ck::host::wheel
