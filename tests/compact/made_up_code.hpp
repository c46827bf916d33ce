// Machine code that repeats itself as kernels do: the same instructions with other operands.
#pragma once

#include "base/bytes.hpp"

#include <elf.h>

#include <array>
#include <random>
#include <string>
#include <vector>

namespace rocm_ck::test {

/// Codes of one `family` are alike. Those of another `variant` differ in one word in about 40.
inline std::string madeUpCode(std::size_t words, unsigned family, unsigned variant = 0) {
    std::mt19937 random(family);
    std::mt19937 varying(variant);
    std::vector<std::uint32_t> code;
    for (std::size_t distance = 1; code.size() < words;) {
        const std::uint32_t dice = random();
        if (code.size() < 64 || dice % 16 == 0) {
            code.push_back(random());
            continue;
        }
        if (dice % 16 < 4)
            distance =
                dice % 16 == 1 ? distance % 60 + 1 + dice / 16 % 3 : 1 + random() % code.size();
        const std::uint32_t change = dice % 16 < 10 ? 0 : (dice >> 8 & 0x0303) << dice % 16;
        for (std::uint32_t left = change == 0 ? dice >> 27 : dice >> 30; left > 0; --left)
            code.push_back(code[code.size() - distance] + change);
    }
    std::string bytes;
    for (std::size_t i = 0; i < words; ++i)
        bytes += host::bytesOf(code[i] ^ (variant != 0 && varying() % 40 == 0 ? variant : 0));
    return bytes;
}

/// A code object with nothing but this code, for a processor that does not exist.
inline std::string objectAround(const std::string& code) {
    Elf64_Ehdr header{};
    std::memcpy(header.e_ident, ELFMAG "\2\1\1", SELFMAG + 3);
    header.e_machine = EM_AMDGPU;
    header.e_flags = 0xfe;
    header.e_shoff = sizeof header + code.size();
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = 2;
    const std::array<Elf64_Shdr, 2> sections{{{},
                                              {0, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 4096,
                                               sizeof header, code.size(), 0, 0, 4, 0}}};
    return host::cat(host::bytesOf(header), code, host::bytesOf(sections));
}

} // namespace rocm_ck::test
