// Reading files. Nothing is mapped: a mapped file that shrinks kills its reader with SIGBUS.
#pragma once

#include "base/bytes.hpp"
#include "base/error.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace rocm_ck::host {

class SystemError : public Error {
public:
    SystemError(std::string_view action, std::string_view path, int number);
    int number() const { return number_; }
    /// The path names nothing. Any other failure says nothing about what is there.
    static bool meansAbsent(int number);

private:
    int number_;
};

class FileDescriptor {
public:
    explicit FileDescriptor(int fd = -1) : fd_(fd) {}
    FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~FileDescriptor();

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_;
};

/// Differs once a file has been replaced or written to.
struct FileIdentity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::int64_t modified_ns = 0;

    bool operator==(const FileIdentity&) const = default;
};

std::optional<FileIdentity> identityOf(const std::string& path);
/// Throws if that cannot be told, as for want of permission.
bool exists(const std::string& path);

/// A regular file as it was when opened. Reads are thread-safe.
///
/// A process may have thousands, and its descriptors belong to the program. So only the first few
/// keep one. The others open their path for each read, and fail if it is no longer the same file.
class File {
public:
    explicit File(std::string path);

    const std::string& path() const { return path_; }
    std::uint64_t size() const { return identity_.size; }
    const FileIdentity& identity() const { return identity_; }
    bool changedSinceOpened() const;

    /// Malformed if the range is not, or no longer, within the file.
    Buffer read(std::uint64_t offset, std::uint64_t size) const;
    void readInto(char* out, std::uint64_t offset, std::uint64_t size) const;
    /// Up to `size` bytes from the start.
    Buffer head(std::uint64_t size) const;

    template <class T>
    T readValue(std::uint64_t offset) const {
        T value;
        readInto(reinterpret_cast<char*>(&value), offset, sizeof value);
        return value;
    }

    /// Passes a range to `take` a piece at a time, for ranges too large to hold.
    template <class Take>
    void stream(std::uint64_t offset, std::uint64_t size, Take take) const {
        constexpr std::uint64_t kPiece = 1 << 20;
        for (std::uint64_t done = 0; done < size; done += kPiece)
            take(read(offset + done, std::min(kPiece, size - done)).view());
    }

private:
    FileDescriptor reopen() const;

    std::string path_;
    FileIdentity identity_;
    std::shared_ptr<const FileDescriptor> kept_; ///< null if the budget was spent
    std::string real_path_;                      ///< set instead
};

/// For sysfs, whose files do not know their size. Nothing if the file is absent or forbidden.
std::optional<std::string> readSmallFile(const std::string& path);
/// 0 if this process may read and write the file.
int errnoOfOpening(const std::string& path);
/// Sorted names, without "." and "..". Empty if there is no such directory.
std::vector<std::string> listDirectory(const std::string& path);
/// With links resolved. Empty if there is no such file.
std::string realPath(const std::string& path);
std::string directoryOf(std::string_view path);
std::string_view fileNameOf(std::string_view path);

} // namespace rocm_ck::host
