#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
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

} // namespace

SystemError::SystemError(std::string_view action, std::string_view path, int number)
    : Error(ROCM_CK_IO_ERROR, "cannot ", action, " ", path, ": ",
            std::generic_category().message(number)),
      number_(number) {}

FileDescriptor::~FileDescriptor() {
    if (fd_ >= 0)
        ::close(fd_);
}

std::optional<FileIdentity> identityOf(const std::string& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(identityFrom(status)) : std::nullopt;
}

// O_NONBLOCK keeps a FIFO from hanging the open.
File::File(std::string path)
    : path_(std::move(path)), fd_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (!fd_ || ::fstat(fd_.get(), &status) != 0)
        throw SystemError("open", path_, errno);
    if (!S_ISREG(status.st_mode))
        throw Error(ROCM_CK_IO_ERROR, path_, " is not a regular file");
    identity_ = identityFrom(status);
}

bool File::changedSinceOpened() const {
    struct stat status{};
    return ::fstat(fd_.get(), &status) != 0 || identityFrom(status) != identity_;
}

void File::readInto(char* out, std::uint64_t offset, std::uint64_t size) const {
    if (!fits(offset, size, identity_.size))
        throw Malformed("it is cut short: ", size, " bytes at offset ", offset, " lie beyond ",
                        identity_.size);
    for (std::uint64_t done = 0; done < size;) {
        const ssize_t got =
            ::pread(fd_.get(), out + done, size - done, static_cast<off_t>(offset + done));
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
    const FileDescriptor fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string text(8192, '\0');
    const ssize_t got = fd ? ::read(fd.get(), text.data(), text.size()) : -1;
    if (got < 0)
        return std::nullopt;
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
    while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..")
            names.emplace_back(name);
    }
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
