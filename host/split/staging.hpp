// A hidden directory in which files are written and checked before they get their names.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace rocm_ck::host {

class Staging {
public:
    /// Creates `directory` if need be, and in the end removes it again if it is still empty.
    explicit Staging(const std::string& directory);
    ~Staging();
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;

    std::string newPath();
    static void publish(const std::string& staged, const std::string& path);

private:
    void removeCreated() const;

    std::vector<std::filesystem::path> created_; ///< innermost first
    std::string path_;
    std::size_t files_ = 0;
};

} // namespace rocm_ck::host
