// As much of base/file.hpp as reading packs takes, on Windows.
#ifdef _WIN32
#include "base/file.hpp"

#include "compat/windows/wide_text.hpp"

#include <fcntl.h>
#include <io.h>

#include <cerrno>
#include <system_error>

namespace rocm_ck::host {
namespace {

int lastErrno() {
    switch (::GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME: return ENOENT; // as for a target's features, which have colons
    case ERROR_ACCESS_DENIED: return EACCES;
    default: return EIO;
    }
}

HANDLE handleOf(const FileDescriptor& fd) {
    return std::bit_cast<HANDLE>(::_get_osfhandle(fd.get()));
}

/// An installer may still replace the file. Sets errno if it fails.
FileDescriptor openShared(const std::string& path, DWORD access) {
    HANDLE handle = ::CreateFileW(widen(path).c_str(), access,
                                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                  OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
    if (handle == INVALID_HANDLE_VALUE) {
        errno = lastErrno();
        return FileDescriptor();
    }
    FileDescriptor fd(::_open_osfhandle(std::bit_cast<std::intptr_t>(handle), _O_RDONLY));
    if (!fd)
        ::CloseHandle(handle);
    return fd;
}

std::optional<FileIdentity> identityFrom(const FileDescriptor& fd) {
    constexpr std::uint64_t kNanosecondsEach = 100;
    const auto wide = [](std::uint64_t high, std::uint64_t low) { return high << 32 | low; };
    BY_HANDLE_FILE_INFORMATION file{};
    if (!fd)
        return std::nullopt;
    if (::GetFileInformationByHandle(handleOf(fd), &file) == 0) {
        errno = lastErrno();
        return std::nullopt;
    }
    const FILETIME time = file.ftLastWriteTime;
    return FileIdentity{file.dwVolumeSerialNumber, wide(file.nFileIndexHigh, file.nFileIndexLow),
                        wide(file.nFileSizeHigh, file.nFileSizeLow),
                        static_cast<std::int64_t>(wide(time.dwHighDateTime, time.dwLowDateTime) *
                                                  kNanosecondsEach)};
}

} // namespace

SystemError::SystemError(std::string_view action, std::string_view path, int number)
    : Error(ROCM_CK_IO_ERROR, "cannot ", action, " ", path, ": ",
            std::generic_category().message(number)),
      number_(number) {}

bool SystemError::meansAbsent(int number) { return number == ENOENT; }

FileDescriptor::~FileDescriptor() {
    if (fd_ >= 0)
        ::_close(fd_);
}

std::optional<FileIdentity> identityOf(const std::string& path) {
    return identityFrom(openShared(path, 0));
}

File::File(std::string path)
    : path_(std::move(path)),
      kept_(std::make_shared<FileDescriptor>(openShared(path_, GENERIC_READ))) {
    const std::optional<FileIdentity> identity = identityFrom(*kept_);
    if (!identity)
        throw SystemError("open", path_, errno);
    identity_ = *identity;
}

bool File::changedSinceOpened() const { return identityFrom(*kept_) != identity_; }

void File::readInto(char* out, std::uint64_t offset, std::uint64_t size) const {
    constexpr std::uint64_t kMostAtOnce = 1 << 30;
    for (std::uint64_t done = 0; done < size;) {
        // With a position of their own, reads from several threads do not disturb each other.
        OVERLAPPED position{};
        position.Offset = static_cast<DWORD>(offset + done);
        position.OffsetHigh = static_cast<DWORD>((offset + done) >> 32);
        DWORD got = 0;
        if (fits(offset, size, identity_.size) &&
            ::ReadFile(handleOf(*kept_), out + done,
                       static_cast<DWORD>(std::min(size - done, kMostAtOnce)), &got,
                       &position) == 0 &&
            ::GetLastError() != ERROR_HANDLE_EOF)
            throw SystemError("read", path_, lastErrno());
        if (got == 0)
            throw Malformed("it is cut short: ", size, " bytes at offset ", offset,
                            " are not there");
        done += got;
    }
}

Buffer File::read(std::uint64_t offset, std::uint64_t size) const {
    Buffer buffer(fits(offset, size, identity_.size) ? size : 0);
    readInto(buffer.data(), offset, size);
    return buffer;
}

Buffer File::head(std::uint64_t size) const { return read(0, std::min(size, identity_.size)); }

/// Links are not resolved: packs are told apart by their identity.
std::string realPath(const std::string& path) {
    std::wstring full(kLongestPath, L'\0');
    const DWORD size = ::GetFullPathNameW(widen(path).c_str(), kLongestPath, full.data(), nullptr);
    full.resize(size < kLongestPath && identityOf(path) ? size : 0);
    return narrow(full);
}

std::string directoryOf(std::string_view path) {
    const std::size_t slash = path.find_last_of("/\\");
    return slash == std::string_view::npos ? "." : std::string(path.substr(0, slash));
}

} // namespace rocm_ck::host
#endif
