// Chooses the copies and patches that describe a block of machine code most cheaply.
#pragma once

#include "base/bytes.hpp"
#include "pack/code_encoder.hpp"

#include <span>
#include <vector>

namespace rocm_ck::host::pack::code {

/// `block` is a whole number of words.
std::vector<Symbol> parse(std::span<const Bytes> bases, Bytes block, const Prices& prices);

} // namespace rocm_ck::host::pack::code
