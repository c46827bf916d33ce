// Reads the machine code that NVIDIA's assembler writes.
#pragma once

#include "object/code_object.hpp"
#include "object/elf.hpp"

namespace rocm_ck::host {

/// Such as "sm_90". Code for sm_90a has the same name, and runs on the same GPUs.
std::string cubinTarget(const Elf64_Ehdr& header);

ObjectContents readCubin(const ElfView& elf);

} // namespace rocm_ck::host
