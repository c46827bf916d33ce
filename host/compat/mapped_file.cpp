#include "compat/split_finder.hpp"

#include <cstdio>

namespace rocm_ck::host {

std::optional<MappedFile> fileMappedAt(const void* address) {
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> maps(std::fopen("/proc/self/maps", "re"),
                                                           close);
    const auto wanted = reinterpret_cast<std::uintptr_t>(address);
    const auto number = [](std::string_view text) {
        return parseInteger<std::uint64_t>(text, 16).value_or(0);
    };
    std::string buffer(8192, '\0');
    // Each line is: begin-end permissions offset device inode path
    while (maps &&
           std::fgets(buffer.data(), static_cast<int>(buffer.size()), maps.get()) != nullptr) {
        const std::string_view line = trim(std::string_view(buffer).substr(0, buffer.find('\0')));
        const std::vector<std::string_view> columns = words(line);
        if (columns.size() < 6 || !columns[5].starts_with('/'))
            continue;
        const std::vector<std::string_view> range = split(columns[0], '-');
        if (wanted >= number(range.front()) && wanted < number(range.back()))
            return MappedFile{std::string(line.substr(line.find('/'))),
                              number(columns[2]) + wanted - number(range.front())};
    }
    return std::nullopt;
}

} // namespace rocm_ck::host
