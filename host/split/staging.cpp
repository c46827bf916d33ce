#include "split/staging.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <set>
#include <thread>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".rocm-ck-";
constexpr std::string_view kPattern = "XXXXXX";

struct Live {
    std::mutex mutex;
    std::set<const Staging*> stagings;
};

Live& live() {
    static auto* const never_destroyed = new Live;
    return *never_destroyed;
}

FileDescriptor openDirectory(const std::string& path) {
    return FileDescriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void removeAbandoned(const std::string& directory) {
    for (const std::string& name : listDirectory(directory)) {
        const std::string path = cat(directory, "/", name);
        const FileDescriptor fd = isDebris(name) ? openDirectory(path) : FileDescriptor();
        std::error_code not_ours;
        if (fd && ::flock(fd.get(), LOCK_EX | LOCK_NB) == 0)
            fs::remove_all(path, not_ours);
    }
}

} // namespace

bool isDebris(std::string_view name) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    if (!name.starts_with(kPrefix))
        return false;
    name.remove_prefix(kPrefix.size());
    const auto alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
    return name.size() == kPattern.size()
               ? std::ranges::all_of(name, alphanumeric)
               : name.size() > 12 && name.find_first_not_of(kDigits) == std::string_view::npos;
}

DirectoryLock::DirectoryLock(const std::string& directory) : fd_(openDirectory(directory)) {
    while (fd_ && ::flock(fd_.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
}

Staging::Staging(const std::string& directory) : directory_(directory) {
    static std::once_flag watching;
    std::call_once(watching, watchSignals);
    {
        const auto held = holdSignals();
        live().stagings.insert(this);
    }
    try {
        create();
    } catch (...) {
        const auto held = holdSignals();
        remove();
        live().stagings.erase(this);
        throw;
    }
}

void Staging::create() {
    // Another run that fails takes the directory with it, if it made it and nothing is in it yet.
    for (int tries_left = 3;; --tries_left) {
        std::error_code error;
        {
            const auto held = holdSignals();
            for (fs::path missing = directory_;
                 missing.has_relative_path() && !fs::exists(fs::symlink_status(missing, error));
                 missing = missing.parent_path())
                created_.push_back(missing);
            fs::create_directories(directory_, error);
        }
        const DirectoryLock lock(directory_);
        if (!error)
            removeAbandoned(directory_);
        const auto held = holdSignals();
        std::string path = cat(directory_, "/", kPrefix, kPattern);
        if (!error && ::mkdtemp(path.data()) != nullptr) {
            path_ = path;
            in_use_ = openDirectory(path_);
            ::flock(in_use_.get(), LOCK_EX);
            return;
        }
        const int number = error ? error.value() : errno;
        if (number != ENOENT || tries_left == 0)
            throw SystemError("write into", directory_, number);
    }
}

Staging::~Staging() {
    const auto held = holdSignals();
    remove();
    live().stagings.erase(this);
}

void Staging::remove() const {
    // After a signal, other threads are still adding files.
    constexpr int kTries = 100;
    std::error_code error;
    for (int i = 0; i < kTries && !path_.empty() && identityOf(path_); ++i)
        fs::remove_all(path_, error);
    for (const fs::path& directory : created_)
        ::rmdir(directory.c_str());
}

void Staging::watchSignals() {
    sigset_t signals;
    ::sigemptyset(&signals);
    for (const int number :
         {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU}) {
        struct sigaction action{};
        if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
            ::sigaddset(&signals, number);
    }
    // This one goes to the thread that wrote, so it has to be an error instead.
    std::signal(SIGPIPE, SIG_IGN);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::thread([signals] {
        int number = 0;
        ::sigwait(&signals, &number);
        const auto held = holdSignals();
        for (const Staging* staging : live().stagings)
            staging->remove();
        ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
        std::raise(number);
    }).detach();
}

std::unique_lock<std::mutex> Staging::holdSignals() { return std::unique_lock(live().mutex); }

std::string Staging::newPath() { return cat(path_, "/", files_++); }

void Staging::publish(const std::string& staged, const std::string& path) {
    if (std::rename(staged.c_str(), path.c_str()) != 0)
        throw SystemError("write", path, errno);
}

} // namespace rocm_ck::host
