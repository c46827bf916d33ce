// librocm_kpack.so.0: AMD's C API over our reader.
#include "compat/caller_paths.hpp"
#include "compat/split_finder.hpp"
#include "pack/pack.hpp"

#include <rocm_kpack/kpack.h>

#include <mutex>

using namespace rocm_ck::host;

struct kpack_archive {
    std::unique_ptr<pack::Pack> pack;

    /// Listing takes time in proportion to the pack, so it waits until someone asks.
    const std::vector<std::string>& names() {
        const std::scoped_lock lock(mutex_);
        if (names_.empty())
            for (pack::Entry& entry : pack->entries())
                if (names_.empty() || names_.back() != entry.name)
                    names_.push_back(std::move(entry.name));
        return names_;
    }

private:
    std::mutex mutex_;
    std::vector<std::string> names_;
};

struct kpack_cache {
    SplitFinder finder;
};

namespace {

kpack_error_t codeFor(pack::PackError::Part part) {
    switch (part) {
    case pack::PackError::Part::Version: return KPACK_ERROR_UNSUPPORTED_VERSION;
    case pack::PackError::Part::Toc: return KPACK_ERROR_MSGPACK_PARSE_FAILED;
    case pack::PackError::Part::Object: return KPACK_ERROR_DECOMPRESSION_FAILED;
    case pack::PackError::Part::Layout: break;
    }
    return KPACK_ERROR_INVALID_FORMAT;
}

template <class Body>
kpack_error_t guarded(std::initializer_list<const void*> required, Body body) noexcept {
    for (const void* pointer : required)
        if (pointer == nullptr)
            return KPACK_ERROR_INVALID_ARGUMENT;
    try {
        return body();
    } catch (const pack::PackError& error) {
        return codeFor(error.part());
    } catch (const SystemError& error) {
        return SystemError::meansAbsent(error.number()) ? KPACK_ERROR_FILE_NOT_FOUND
                                                        : KPACK_ERROR_IO_ERROR;
    } catch (const Malformed&) {
        return KPACK_ERROR_INVALID_METADATA; // packs throw PackError, so this is the marker
    } catch (const std::bad_alloc&) {
        return KPACK_ERROR_OUT_OF_MEMORY;
    } catch (...) {
        return KPACK_ERROR_IO_ERROR;
    }
}

template <class T>
kpack_error_t give(T* out, T value) {
    *out = value;
    return KPACK_SUCCESS;
}

kpack_error_t giveElement(const std::vector<std::string>& list, size_t index, const char** out) {
    return index < list.size() ? give(out, list[index].c_str()) : KPACK_ERROR_INVALID_ARGUMENT;
}

kpack_error_t giveBytes(Buffer bytes, void** data, size_t* size) {
    *size = bytes.size();
    *data = bytes.release();
    return KPACK_SUCCESS;
}

} // namespace

kpack_error_t kpack_open(const char* path, kpack_archive_t* archive) {
    return guarded({path, static_cast<void*>(archive)}, [&] {
        auto opened = std::make_unique<kpack_archive>();
        try {
            opened->pack = pack::Pack::open(fromCaller(path));
        } catch (const pack::PackError&) {
            // AMD's library has this code for an empty file.
            if (identityOf(fromCaller(path)).value_or(FileIdentity{}).size == 0)
                return KPACK_ERROR_IO_ERROR;
            throw;
        }
        return give(archive, opened.release());
    });
}

void kpack_close(kpack_archive_t archive) { delete archive; }

kpack_error_t kpack_get_architecture_count(kpack_archive_t archive, size_t* count) {
    return guarded({archive, count}, [&] { return give(count, archive->pack->targets().size()); });
}

kpack_error_t kpack_get_architecture(kpack_archive_t archive, size_t index, const char** arch) {
    return guarded({archive, static_cast<void*>(arch)},
                   [&] { return giveElement(archive->pack->targets(), index, arch); });
}

kpack_error_t kpack_get_binary_count(kpack_archive_t archive, size_t* count) {
    return guarded({archive, count}, [&] { return give(count, archive->names().size()); });
}

kpack_error_t kpack_get_binary(kpack_archive_t archive, size_t index, const char** binary) {
    return guarded({archive, static_cast<void*>(binary)},
                   [&] { return giveElement(archive->names(), index, binary); });
}

kpack_error_t kpack_get_kernel(kpack_archive_t archive, const char* binary_name, const char* arch,
                               void** kernel_data, size_t* kernel_size) {
    return guarded({archive, binary_name, arch, static_cast<void*>(kernel_data), kernel_size}, [&] {
        const std::optional<pack::Entry> entry = archive->pack->find(binary_name, arch);
        return entry ? giveBytes(archive->pack->read(*entry), kernel_data, kernel_size)
                     : KPACK_ERROR_KERNEL_NOT_FOUND;
    });
}

void kpack_free_kernel(void* kernel_data) { std::free(kernel_data); }
void kpack_free_code_object(void* code_object) { std::free(code_object); }

kpack_error_t kpack_enumerate_architectures(const char* archive_path,
                                            kpack_arch_callback_t callback, void* user_data) {
    kpack_archive_t archive = nullptr;
    const kpack_error_t status =
        callback != nullptr ? kpack_open(archive_path, &archive) : KPACK_ERROR_INVALID_ARGUMENT;
    if (status != KPACK_SUCCESS)
        return status;
    const std::unique_ptr<kpack_archive> owner(archive);
    for (const std::string& target : archive->pack->targets())
        if (!callback(target.c_str(), user_data))
            break;
    return KPACK_SUCCESS;
}

kpack_error_t kpack_cache_create(kpack_cache_t* cache) {
    return guarded({static_cast<void*>(cache)}, [&] { return give(cache, new kpack_cache); });
}

void kpack_cache_destroy(kpack_cache_t cache) { delete cache; }

kpack_error_t kpack_load_code_object(kpack_cache_t cache, const void* hipk_metadata,
                                     const char* binary_path, uint32_t co_index,
                                     const char* const* arch_list, size_t arch_count,
                                     void** code_object_out, size_t* code_object_size_out) {
    return guarded({cache, hipk_metadata, binary_path, static_cast<const void*>(arch_list),
                    static_cast<void*>(code_object_out), code_object_size_out},
                   [&] {
                       if (arch_count == 0)
                           return KPACK_ERROR_INVALID_ARGUMENT;
                       if (cache->finder.disabled())
                           return KPACK_ERROR_NOT_IMPLEMENTED;
                       const SplitMarker marker = SplitMarker::parse(
                           {static_cast<const char*>(hipk_metadata), SplitMarker::kMaxSize});
                       SplitLookup lookup = cache->finder.find(marker, fromCaller(binary_path),
                                                               co_index, {arch_list, arch_count});
                       switch (lookup.outcome) {
                       case SplitLookup::Outcome::NoPack: return KPACK_ERROR_ARCHIVE_NOT_FOUND;
                       case SplitLookup::Outcome::NoTarget: return KPACK_ERROR_ARCH_NOT_FOUND;
                       case SplitLookup::Outcome::NoEntry: return KPACK_ERROR_KERNEL_NOT_FOUND;
                       case SplitLookup::Outcome::Found: break;
                       }
                       return giveBytes(std::move(lookup.code), code_object_out,
                                        code_object_size_out);
                   });
}

kpack_error_t kpack_discover_binary_path(const void* address_in_binary, char* path_out,
                                         size_t path_out_size, size_t* offset_out) {
    return guarded({address_in_binary, path_out}, [&] {
        if (path_out_size == 0)
            return KPACK_ERROR_INVALID_ARGUMENT;
        const std::optional<MappedFile> file = fileMappedAt(address_in_binary);
        if (!file)
            return KPACK_ERROR_PATH_DISCOVERY_FAILED;
        const std::string path = forCaller(file->path);
        if (path.size() >= path_out_size)
            return KPACK_ERROR_INVALID_ARGUMENT;
        std::memcpy(path_out, path.c_str(), path.size() + 1);
        return offset_out != nullptr ? give<size_t>(offset_out, file->offset) : KPACK_SUCCESS;
    });
}
