#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <system_error>

namespace rocm_ck::host {
namespace {

FileIdentity identityFrom(const struct stat& status) {
    constexpr std::uint64_t kNanoseconds = 1'000'000'000;
    return {
        status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
        static_cast<std::int64_t>(status.st_mtim.tv_sec * kNanoseconds + status.st_mtim.tv_nsec)};
}

// O_NONBLOCK keeps a FIFO from hanging the open.
FileDescriptor openToRead(const std::string& path) {
    return FileDescriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

struct stat statusOf(const FileDescriptor& fd, const std::string& path) {
    struct stat status{};
    if (!fd || ::fstat(fd.get(), &status) != 0)
        throw SystemError("open", path, errno);
    return status;
}

std::atomic<rlim_t> kept_descriptors{0};

struct KeptDescriptor : FileDescriptor {
    explicit KeptDescriptor(FileDescriptor fd) : FileDescriptor(std::move(fd)) {
        ++kept_descriptors;
    }
    ~KeptDescriptor() { --kept_descriptors; }
};

bool mayKeepDescriptor() {
    constexpr rlim_t kMostKept = 64;
    constexpr rlim_t kShareOfLimit = 16;
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return kept_descriptors < std::min(kMostKept, limit.rlim_cur / kShareOfLimit);
}

} // namespace

SystemError::SystemError(std::string_view action, std::string_view path, int number)
    : Error(ROCM_CK_IO_ERROR, "cannot ", action, " ", path, ": ",
            std::generic_category().message(number)),
      number_(number) {}

bool SystemError::meansAbsent(int number) { return number == ENOENT || number == ENOTDIR; }

FileDescriptor::~FileDescriptor() {
    if (fd_ >= 0)
        ::close(fd_);
}

std::optional<FileIdentity> identityOf(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(identityFrom(status)) : std::nullopt;
}

bool exists(const std::string& path) {
    if (identityOf(path))
        return true;
    if (!SystemError::meansAbsent(errno))
        throw SystemError("look for", path, errno);
    return false;
}

File::File(std::string path) : path_(std::move(path)) {
    FileDescriptor fd = openToRead(path_);
    const struct stat status = statusOf(fd, path_);
    if (!S_ISREG(status.st_mode))
        throw Error(ROCM_CK_IO_ERROR, path_, " is not a regular file");
    identity_ = identityFrom(status);
    if (!mayKeepDescriptor())
        real_path_ = realPath(path_);
    if (real_path_.empty())
        kept_ = std::make_shared<KeptDescriptor>(std::move(fd));
}

FileDescriptor File::reopen() const {
    FileDescriptor fd = openToRead(real_path_);
    if (identityFrom(statusOf(fd, path_)) != identity_)
        throw Error(ROCM_CK_IO_ERROR, path_, " was replaced while in use");
    return fd;
}

bool File::changedSinceOpened() const {
    struct stat status{};
    if (!kept_)
        return identityOf(real_path_) != identity_;
    return ::fstat(kept_->get(), &status) != 0 || identityFrom(status) != identity_;
}

void File::readInto(char* out, std::uint64_t offset, std::uint64_t size) const {
    if (!fits(offset, size, identity_.size))
        throw Malformed("it is cut short: ", size, " bytes at offset ", offset, " lie beyond ",
                        identity_.size);
    const FileDescriptor reopened = kept_ ? FileDescriptor() : reopen();
    const int fd = kept_ ? kept_->get() : reopened.get();
    for (std::uint64_t done = 0; done < size;) {
        const ssize_t got = ::pread(fd, out + done, size - done, static_cast<off_t>(offset + done));
        if (got == 0)
            throw Malformed("it was cut short while open");
        if (got < 0 && errno != EINTR)
            throw SystemError("read", path_, errno);
        done += static_cast<std::uint64_t>(std::max<ssize_t>(got, 0));
    }
}

Buffer File::read(std::uint64_t offset, std::uint64_t size) const {
    // A range beyond the file is refused below, without having allocated for it.
    Buffer buffer(fits(offset, size, identity_.size) ? size : 0);
    readInto(buffer.data(), offset, size);
    return buffer;
}

Buffer File::head(std::uint64_t size) const { return read(0, std::min(size, identity_.size)); }

std::optional<std::string> readSmallFile(const std::string& path) {
    const FileDescriptor fd = openToRead(path);
    std::string text(8192, '\0');
    const ssize_t got = fd ? ::read(fd.get(), text.data(), text.size()) : -1;
    if (got < 0 && (SystemError::meansAbsent(errno) || errno == EACCES || errno == EPERM))
        return std::nullopt;
    if (got < 0)
        throw SystemError("read", path, errno);
    text.resize(static_cast<std::size_t>(got));
    return text;
}

int errnoOfOpening(const std::string& path) {
    return ::access(path.c_str(), R_OK | W_OK) == 0 ? 0 : errno;
}

std::vector<std::string> listDirectory(const std::string& path) {
    std::vector<std::string> names;
    const auto close = [](DIR* directory) { ::closedir(directory); };
    const std::unique_ptr<DIR, decltype(close)> directory(::opendir(path.c_str()), close);
    if (!directory && SystemError::meansAbsent(errno))
        return names;
    const auto next = [&] {
        errno = 0;
        return ::readdir(directory.get());
    };
    while (const dirent* entry = directory ? next() : nullptr) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..")
            names.emplace_back(name);
    }
    if (errno != 0)
        throw SystemError("list", path, errno);
    std::ranges::sort(names);
    return names;
}

std::string realPath(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    return ::realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

std::string directoryOf(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string_view::npos ? "."
                                           : std::string(path.substr(0, slash > 0 ? slash : 1));
}

std::string_view fileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

} // namespace rocm_ck::host
