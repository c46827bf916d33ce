#include "split/shim/lazy_pages.hpp"

#include "base/bytes.hpp"
#include "split/shim/split_binary.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>

namespace rocm_ck::host {
namespace {

// The headers of the oldest supported system lack these.
constexpr int kUserModeOnly = 1;
constexpr long kCloseRange = 436;
constexpr unsigned kUnshareFirst = 2;

std::size_t pageSize() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

class Semaphore {
public:
    Semaphore() { ::sem_init(&value_, 0, 0); }
    void post() { ::sem_post(&value_); }
    void wait() {
        while (::sem_wait(&value_) != 0) {
        }
    }

private:
    sem_t value_{};
};

/// The program's signals are not for it.
template <class Object, void (Object::*kRun)()>
bool startThread(Object* object) {
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto run = [](void* self) -> void* {
        ::pthread_setname_np(::pthread_self(), "rocm_ck shim");
        (static_cast<Object*>(self)->*kRun)();
        return nullptr;
    };
    pthread_t thread{};
    const bool started = ::pthread_create(&thread, nullptr, run, object) == 0;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (started)
        ::pthread_detach(thread);
    return started;
}

/// One userfaultfd and its two threads, which never end. The listener has a descriptor table of its
/// own, so a daemon that closes all its files cannot cut it off. The filler shares the program's,
/// where the packs and stderr are.
class FaultChannel {
public:
    using Handler = void (*)(std::uintptr_t address);

    static FaultChannel* open(Handler handler) {
        const int fd = static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | kUserModeOnly));
        if (fd < 0)
            return nullptr;
        auto* channel = new FaultChannel(fd, handler);
        uffdio_api api{UFFD_API, 0, 0};
        if (::ioctl(fd, UFFDIO_API, &api) == 0 &&
            startThread<FaultChannel, &FaultChannel::listen>(channel)) {
            const bool has_filler = startThread<FaultChannel, &FaultChannel::fill>(channel);
            channel->listening_.wait();
            if (has_filler)
                return channel;
        }
        channel->close();
        return nullptr;
    }

    /// False once the program has closed our descriptor. What is watched already is still served.
    bool isOpen() const { return inodeOf(fd_) == inode_; }
    void close() const {
        if (isOpen())
            ::close(fd_);
    }

    bool watch(const char* begin, std::size_t size) const {
        uffdio_register request{
            {reinterpret_cast<std::uintptr_t>(begin), size}, UFFDIO_REGISTER_MODE_MISSING, 0};
        return ::ioctl(fd_, UFFDIO_REGISTER, &request) == 0;
    }

private:
    FaultChannel(int fd, Handler handler) : fd_(fd), inode_(inodeOf(fd)), handler_(handler) {}

    static std::pair<dev_t, ino_t> inodeOf(int fd) {
        struct stat status{};
        ::fstat(fd, &status);
        return {status.st_dev, status.st_ino};
    }

    void listen() {
        if (::syscall(kCloseRange, fd_ + 1, ~0U, kUnshareFirst) == 0 && fd_ > 0)
            ::syscall(kCloseRange, 0, fd_ - 1, 0);
        listening_.post();
        for (uffd_msg message{};;) {
            if (::read(fd_, &message, sizeof message) < 0) {
                if (errno == EINTR || errno == EAGAIN)
                    continue;
                return;
            }
            address_ = message.arg.pagefault.address;
            requested_.post();
            served_.wait();
            uffdio_range page{address_, pageSize()};
            ::ioctl(fd_, UFFDIO_WAKE, &page);
        }
    }

    void fill() {
        for (;;) {
            requested_.wait();
            handler_(address_);
            served_.post();
        }
    }

    int fd_;
    std::pair<dev_t, ino_t> inode_;
    Handler handler_;
    Semaphore listening_;
    Semaphore requested_;
    Semaphore served_;
    std::uintptr_t address_ = 0;
};

} // namespace

Pages::Pages(std::size_t size, int protection)
    : data_(static_cast<char*>(
          ::mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      size_(size) {
    if (data_ == MAP_FAILED)
        throw std::bad_alloc();
}

Pages::~Pages() {
    if (data_ != nullptr)
        ::munmap(data_, size_);
}

void Pages::moveTo(char* address) {
    if (::mremap(data_, size_, size_, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED)
        throw std::bad_alloc();
    data_ = nullptr;
}

/// Knows all the lazy pages of the process.
class LazyPages::Pager {
public:
    static Pager& instance() {
        static auto* const never_destroyed = new Pager;
        return *never_destroyed;
    }

    bool add(LazyPages& pages) {
        const std::scoped_lock lock(mutex_);
        if (!refused_ && (channel_ == nullptr || !channel_->isOpen()))
            channel_ = FaultChannel::open(serve);
        refused_ = channel_ == nullptr;
        // Readable only once it is watched, or mlockall would fill it with zeros.
        if (refused_ || !channel_->watch(pages.pages_.data(), pages.pages_.size()) ||
            ::mprotect(pages.pages_.data(), pages.pages_.size(), PROT_READ) != 0)
            return false;
        all_.insert(&pages);
        return true;
    }

    void remove(LazyPages& pages) {
        const std::scoped_lock lock(mutex_);
        all_.erase(&pages);
    }

private:
    Pager() {
        ::pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                         [] { instance().resumeInChild(); });
    }

    static void serve(std::uintptr_t address) {
        const std::scoped_lock lock(instance().mutex_);
        for (LazyPages* pages : instance().all_) {
            const std::size_t offset =
                address - reinterpret_cast<std::uintptr_t>(pages->pages_.data());
            if (offset < pages->pages_.size())
                pages->fill(static_cast<std::size_t>(
                    std::ranges::upper_bound(pages->starts_, offset) - pages->starts_.begin() - 1));
        }
    }

    /// A child inherits neither the threads nor the watch, and would read zeros.
    void resumeInChild() {
        const std::scoped_lock lock(std::adopt_lock, mutex_);
        if (channel_ != nullptr)
            std::exchange(channel_, nullptr)->close();
        for (LazyPages* pages : all_)
            for (std::size_t first = 0, end = 0; first < pages->filled_.size(); first = end + 1) {
                for (end = first; end < pages->filled_.size() && !pages->filled_[end];)
                    ++end;
                if (end > first)
                    watchOrFill(*pages, first, end);
            }
    }

    void watchOrFill(LazyPages& pages, std::size_t first, std::size_t end) {
        if (channel_ == nullptr && !refused_)
            channel_ = FaultChannel::open(serve);
        refused_ = channel_ == nullptr;
        if (refused_ ||
            !channel_->watch(pages.slot(first), pages.starts_[end] - pages.starts_[first]))
            for (std::size_t i = first; i < end; ++i)
                pages.fill(i);
    }

    std::mutex mutex_;
    std::set<LazyPages*> all_;
    FaultChannel* channel_ = nullptr;
    bool refused_ = false;
};

LazyPages::LazyPages(std::vector<std::size_t> starts, Fill fill)
    : starts_(std::move(starts)), filled_(starts_.size() - 1), pages_(starts_.back(), PROT_NONE),
      fill_(std::move(fill)) {}

LazyPages::~LazyPages() { Pager::instance().remove(*this); }

std::unique_ptr<LazyPages> LazyPages::make(const std::vector<std::size_t>& slot_sizes, Fill fill) {
    // The first use of the C++ library's thread-local data takes the dynamic loader's lock in older
    // C libraries, so it must not be the filler's.
    [[maybe_unused]] const volatile int first_use = std::uncaught_exceptions();
    std::vector<std::size_t> starts{0};
    for (const std::size_t size : slot_sizes)
        starts.push_back(starts.back() + alignUp(size, pageSize()));
    try {
        std::unique_ptr<LazyPages> pages(new LazyPages(std::move(starts), std::move(fill)));
        return Pager::instance().add(*pages) ? std::move(pages) : nullptr;
    } catch (const std::bad_alloc&) {
        return nullptr; // The address space is limited.
    }
}

void LazyPages::fill(std::size_t index) {
    if (filled_[index])
        return;
    filled_[index] = true;
    char* const address = pages_.data() + starts_[index];
    try {
        fill_(index, sizeOf(index))->moveTo(address);
    } catch (const std::exception& error) {
        // The reader must not wait for ever. It gets zeros, which are no bundle.
        [[maybe_unused]] const void* zeros = ::mmap(address, sizeOf(index), PROT_READ,
                                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        reportOnce(cat("cannot supply device code: ", error.what()));
    }
}

} // namespace rocm_ck::host
