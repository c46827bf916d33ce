#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

namespace rocm_ck::host {
namespace {

constexpr std::size_t kBufferSize = 1 << 20;

std::string temporaryBeside(const std::string& path) {
    std::random_device random;
    return cat(directoryOf(path), "/.rocm-ck-", hex(std::uint64_t{random()} << 32 | random()));
}

} // namespace

OutputFile::OutputFile(std::string path, unsigned mode) : path_(std::move(path)) {
    struct stat existing{};
    if (::stat(path_.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode))
        throw Error(ROCM_CK_IO_ERROR, "cannot write ", path_, ": it is not a regular file");
    // A nameless file leaves nothing behind after a kill, but naming it later takes /proc.
    if (::access("/proc/self/fd", X_OK) == 0)
        fd_ = FileDescriptor(
            ::open(directoryOf(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
    if (fd_)
        return;
    temporary_ = temporaryBeside(path_);
    fd_ = FileDescriptor(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!fd_)
        throw SystemError("create", path_, errno);
}

OutputFile::~OutputFile() {
    if (!temporary_.empty())
        ::unlink(temporary_.c_str());
}

void OutputFile::writeAt(std::uint64_t offset, Bytes bytes) {
    while (!bytes.empty()) {
        const ssize_t written =
            ::pwrite(fd_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0 && errno != EINTR)
            throw SystemError("write", path_, errno);
        const auto count = static_cast<std::size_t>(std::max<ssize_t>(written, 0));
        bytes.remove_prefix(count);
        offset += count;
    }
}

void OutputFile::flush() {
    writeAt(flushed_, pending_);
    flushed_ += pending_.size();
    pending_.clear();
}

void OutputFile::write(Bytes bytes) {
    if (pending_.size() + bytes.size() > kBufferSize)
        flush();
    if (bytes.size() <= kBufferSize) {
        pending_ += bytes;
        return;
    }
    writeAt(flushed_, bytes);
    flushed_ += bytes.size();
}

void OutputFile::padTo(std::uint64_t offset) {
    while (size() < offset)
        write(std::string(std::min<std::uint64_t>(offset - size(), kBufferSize), '\0'));
}

void OutputFile::overwrite(std::uint64_t offset, Bytes bytes) {
    flush();
    writeAt(offset, bytes);
}

std::string OutputFile::readablePath() {
    flush();
    return temporary_.empty() ? cat("/proc/self/fd/", fd_.get()) : temporary_;
}

void OutputFile::commit(Durability durability) {
    flush();
    if (durability == Durability::OnDisk && ::fsync(fd_.get()) != 0)
        throw SystemError("write", path_, errno);
    if (temporary_.empty()) {
        temporary_ = temporaryBeside(path_);
        if (::linkat(AT_FDCWD, cat("/proc/self/fd/", fd_.get()).c_str(), AT_FDCWD,
                     temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
            throw SystemError("create", path_, errno);
    }
    if (std::rename(temporary_.c_str(), path_.c_str()) != 0)
        throw SystemError("replace", path_, errno);
    temporary_.clear();
}

void writeFile(const std::string& path, Bytes bytes) {
    OutputFile file(path);
    file.write(bytes);
    file.commit();
}

} // namespace rocm_ck::host
