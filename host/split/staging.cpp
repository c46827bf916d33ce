#include "split/staging.hpp"

#include "base/file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace rocm_ck::host {

namespace fs = std::filesystem;

Staging::Staging(const std::string& directory) : path_(directory + "/.rocm-ck-XXXXXX") {
    std::error_code error;
    for (fs::path missing = directory;
         missing.has_relative_path() && !fs::exists(fs::symlink_status(missing, error));
         missing = missing.parent_path())
        created_.push_back(missing);
    fs::create_directories(directory, error);
    if (error || ::mkdtemp(path_.data()) == nullptr) {
        const int number = error ? error.value() : errno;
        removeCreated();
        throw SystemError("write into", directory, number);
    }
}

Staging::~Staging() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    removeCreated();
}

void Staging::removeCreated() const {
    for (const fs::path& directory : created_)
        ::rmdir(directory.c_str());
}

std::string Staging::newPath() { return cat(path_, "/", files_++); }

void Staging::publish(const std::string& staged, const std::string& path) {
    if (std::rename(staged.c_str(), path.c_str()) != 0)
        throw SystemError("write", path, errno);
}

} // namespace rocm_ck::host
