// Memory that is filled when it is first read. HIP takes a bundle's address when a binary is
// loaded, and says nothing when it comes to read it, so only the kernel can tell: userfaultfd holds
// the reader while a thread of ours fills the pages. No signal is involved.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace rocm_ck::host {

/// Private anonymous memory.
class Pages {
public:
    Pages(std::size_t size, int protection);
    ~Pages();
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;

    char* data() const { return data_; }
    std::size_t size() const { return size_; }
    /// Puts these pages in the place of others, in one step. This object then has none.
    void moveTo(char* address);

private:
    char* data_;
    std::size_t size_;
};

class LazyPages {
public:
    /// Gives the contents of a slot. It runs on another thread, while the reader may hold any lock,
    /// the dynamic loader's included.
    using Fill = std::function<std::unique_ptr<Pages>(std::size_t slot, std::size_t size)>;

    /// Null where the system does not permit it, as under Docker's default rules or before
    /// Linux 5.11.
    static std::unique_ptr<LazyPages> make(const std::vector<std::size_t>& slot_sizes, Fill fill);
    ~LazyPages();

    const char* slot(std::size_t index) const { return pages_.data() + starts_[index]; }

private:
    class Pager;

    LazyPages(std::vector<std::size_t> starts, Fill fill);
    std::size_t sizeOf(std::size_t index) const { return starts_[index + 1] - starts_[index]; }
    void fill(std::size_t index);

    std::vector<std::size_t> starts_; ///< and the end
    std::vector<bool> filled_;
    Pages pages_;
    Fill fill_;
};

} // namespace rocm_ck::host
