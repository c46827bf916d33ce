// Splits or prunes one file, or a tree.
#pragma once

#include "split/split_options.hpp"

namespace rocm_ck::host {

/// Refuses a directory to write into that lies within the input tree, or holds it.
void requireApart(const std::string& input, const std::string& directory);
/// --pack-dir, tidied, with a slash after it unless it is empty.
std::string packDirectoryOf(const SplitOptions& options, std::string_view usual);
/// --name, or else something like `of_input`.
std::string packsNameOf(const SplitOptions& options, std::string_view of_input);
/// Gives the report the paths that its files and packs have in the output.
void locate(SplitReport& report, const std::string& directory, const SplitOptions& options);

/// Nothing in `directory` changes until everything has been written and checked.
SplitReport splitInto(const std::string& input, const std::string& directory, SplitOptions options);
SplitReport pruneTree(const std::string& input, const std::string& directory,
                      const KeptTargets& keep, SplitOptions options);
SplitReport pruneFile(const std::string& input, const std::string& output, const KeptTargets& keep,
                      const SplitOptions& options);

/// The parts of a tree that is split already.
SplitReport surveySplitTree(const std::string& input);
/// Copies the files of one of those, which then belong to this user.
void copyPart(std::vector<Member> members, const std::string& part, const std::string& directory,
              const SplitOptions& options);

} // namespace rocm_ck::host
