#include "cli/output.hpp"
#include "cli/split_commands.hpp"
#include "split/fat_file.hpp"
#include "split/staging.hpp"
#include "split/tree.hpp"

namespace rocm_ck::cli {

using namespace host;

int runPrune(const SplitCall& call) {
    const KeptTargets keep = KeptTargets::parse(call.keep);
    const TreeNode input = nodeAt(call.input);
    if (identityOf(call.output) == identityOf(call.input))
        throw Error(ROCM_CK_INVALID_ARGUMENT, "the output would replace the input ", call.input);
    if (identityOf(call.output) && !nodeAt(call.output).isFile())
        throw Error(ROCM_CK_IO_ERROR, "cannot write ", call.output, ": it is not a regular file");
    Staging staging(directoryOf(call.output));
    const std::string staged = staging.newPath();
    const std::set<std::string> targets =
        reading(call.input, [&] { return FatFile(call.input).writePruned({keep}, staged); });
    const std::uint64_t size = File(staged).size();
    copyAttributes(input, staged);
    Staging::publish(staged, call.output);
    printLine(cat(call.output, ": ", sizeText(size), ", from ",
                  sizeText(static_cast<std::uint64_t>(input.status.st_size)), ", with ",
                  join(targets, ", ")));
    return kYes;
}

} // namespace rocm_ck::cli
