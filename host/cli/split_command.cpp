// `split` and `merge`.
#include "cli/output.hpp"
#include "cli/split_commands.hpp"
#include "object/split_marker.hpp"
#include "split/merge.hpp"
#include "split/splitter.hpp"
#include "split/wheel/input_wheel.hpp"
#include "split/wheel/wheels.hpp"

#include <dlfcn.h>
#include <rocm_ck/rocm_ck.h>

namespace rocm_ck::cli {

using namespace host;

namespace {

/// It is installed beside librocm_ck.
std::string installedShim() {
    Dl_info library{};
    ::dladdr(rocm_ck_version(), &library);
    return cat(directoryOf(realPath(library.dli_fname)), "/", kUsualShim);
}

/// Of rocm_ck, and of the libraries that are linked into it.
std::string installedNotices() {
    const std::string share = directoryOf(directoryOf(realPath("/proc/self/exe"))) + "/share/";
    std::vector<std::string> files{share + "licenses/rocm-ck/LICENSE",
                                   share + "doc/librocm-ck0/copyright"};
    for (const std::string& name : listDirectory(share + "licenses/rocm-ck-libs"))
        files.push_back(cat(share, "licenses/rocm-ck-libs/", name));
    std::string text;
    for (const std::string& path : files)
        if (exists(path)) {
            const File file(path);
            text += cat("== ", fileNameOf(path), " ==\n\n", file.read(0, file.size()).view(), "\n");
        }
    return text;
}

/// For packaging, which must stop at a pack that is damaged.
int runCopyPart(const SplitCall& call) {
    if (!nodeAt(call.input).isDirectory())
        refuse("--part needs a tree, and ", call.input, " is not one");
    requireApart(call.input, call.output);
    const SplitReport tree = surveySplitTree(call.input);
    if (!tree.parts.bytes.contains(call.part))
        refuse(call.input, " has no part ", call.part, ", only host, ",
               join(tree.parts.deviceParts(), ", "));
    for (const Member& member : tree.members)
        if (member.part == call.part && member.isFile() && member.name.ends_with(kPackExtension))
            verifyPack(member.source);
    copyPart(tree.members, call.part, call.output, splitOptionsFor(call));
    for (const Member& member : tree.members)
        if (member.part == call.part && !member.isDirectory())
            printLine(member.name);
    return kYes;
}

} // namespace

int runSplit(const SplitCall& call) {
    if (!call.part.empty())
        return runCopyPart(call);
    SplitOptions options = splitOptionsFor(call);
    const bool is_wheel = wheel::isWheelPath(call.input);
    if (is_wheel && (call.shim.empty() || call.shim == kUsualShim)) {
        options.shim = installedShim();
        options.shim_notices = installedNotices();
    }
    printSplitReport(is_wheel ? wheel::splitWheel(call.input, call.output, options)
                              : splitInto(call.input, call.output, options),
                     call.dry_run, call.json);
    return kYes;
}

int runMerge(const SplitCall& call) {
    printSplitReport(mergeTrees(call.inputs, call.output, splitOptionsFor(call)), false, call.json);
    return kYes;
}

} // namespace rocm_ck::cli
