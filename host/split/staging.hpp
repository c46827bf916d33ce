// A hidden directory in which files are written and checked before they get their names.
#pragma once

#include "base/file.hpp"

#include <atomic>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

namespace rocm_ck::host {

/// Whether this is the name of a staging directory, or of a file that was never finished.
bool isDebris(std::string_view file_name);

/// Keeps other runs from publishing into a directory. Does nothing where the file system has no
/// locks.
class DirectoryLock {
public:
    explicit DirectoryLock(const std::string& directory);

private:
    FileDescriptor fd_;
};

/// Goes away with this object, or when a signal ends the process. What a SIGKILL leaves is removed
/// by the next run into the same directory. Make it before any threads.
class Staging {
public:
    /// Creates `directory` if need be, and in the end removes it again if it is still empty.
    explicit Staging(const std::string& directory);
    ~Staging();
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;

    const std::string& directory() const { return directory_; }
    /// Whether `directory` did not exist before.
    bool isFresh() const { return !created_.empty(); }
    /// Thread-safe.
    std::string newPath();
    /// Keeps `directory` even if it is empty.
    void keepDirectory() {
        const auto held = holdSignals();
        created_.clear();
    }

    /// A signal that would end the process waits for this lock.
    [[nodiscard]] static std::unique_lock<std::mutex> holdSignals();
    static void publish(const std::string& staged, const std::string& path);

private:
    static void watchSignals();
    void create();
    void remove() const;

    std::string directory_;
    std::vector<std::filesystem::path> created_; ///< innermost first
    std::string path_;
    FileDescriptor in_use_; ///< its lock tells other runs that this is not debris
    std::atomic<std::size_t> files_ = 0;
};

} // namespace rocm_ck::host
