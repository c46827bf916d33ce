// Operations in their users' words, and the installed one that is most like another.
#pragma once

#include "catalogue/families.hpp"
#include "catalogue/question.hpp"
#include "pack/pack.hpp"

#include <string>
#include <vector>

namespace rocm_ck::host {

/// "FAMILY: NAME=VALUE, NAME=VALUE". Only the family if it is not one of `families`.
std::string operationOf(const FamilyList& families, const Descriptor& descriptor);

/// As a message begins: "'NAME'", or "this gemm operation (dtype=FP16 ...)".
std::string describe(const Subject& subject);

/// Names the kernel of these packs whose operation differs in the fewest fields, and those fields.
/// Empty if there is none of the family, or if the subject does not give its fields.
std::string nearestKernel(const std::vector<const pack::Pack*>& packs, const FamilyList& families,
                          const Subject& subject, const TargetId& device);

} // namespace rocm_ck::host
