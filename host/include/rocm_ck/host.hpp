// librocm_ck's C++ API. It is a thin layer over rocm_ck.h, which is the library's only ABI, so the
// schema's structs can grow without breaking programs that are already built.
#pragma once

#include <rocm_ck/arguments.hpp>
#include <rocm_ck/device_buffer.hpp>
#include <rocm_ck/grid_dim.hpp>
#include <rocm_ck/request.hpp>
#include <rocm_ck/result.hpp>
#include <rocm_ck/rocm_ck.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace rocm_ck {

/// What to ask a Catalog for: a name, or a Request with or without a problem.
class ROCM_CK_LAYOUT(v2) Query {
public:
    Query(const char* name) : name_(name) {}
    Query(std::string name) : name_(std::move(name)) {}

    template <class Spec>
    Query(const Request<Spec>& request)
        : operation_key_(request.operation_key), fingerprint_(request.fingerprint),
          words_(request.words) {
        if (words_.message().empty())
            words_.append(Family<Spec>::name);
    }

    /// Kernels that need more than `workspace_limit` bytes are passed over, unless one is pinned.
    template <class Spec>
    Query(const Request<Spec>& request, const typename Family<Spec>::Problem& problem,
          long_index_t workspace_limit = 0)
        : Query(request) {
        static_assert(sizeof problem <= sizeof problem_, "a Problem has at most 16 values");
        std::memcpy(problem_.data(), &problem, sizeof problem);
        problem_size_ = sizeof problem / sizeof(std::int64_t);
        workspace_limit_ = workspace_limit;
    }

    /// Points into this object.
    rocm_ck_request request() const {
        const bool by_name = words_.message().empty();
        return {by_name ? name_.c_str() : nullptr,
                by_name ? nullptr : words_.message().data(),
                operation_key_,
                fingerprint_,
                problem_size_ > 0 ? problem_.data() : nullptr,
                problem_size_,
                workspace_limit_};
    }

private:
    std::string name_;
    std::uint64_t operation_key_ = 0;
    std::uint64_t fingerprint_ = 0;
    Verdict words_;
    std::array<std::int64_t, ROCM_CK_PROBLEM_VALUES> problem_{};
    std::size_t problem_size_ = 0;
    std::int64_t workspace_limit_ = 0;
};

struct Availability : Status {
    bool provisional = false; ///< rests on an assumption, which the message states
    std::string target;
    std::string kernel;
    std::string code_target; ///< what that kernel was compiled for
    std::string pack;
    std::string package; ///< that would help, if one would
};

namespace detail {

inline Availability takeAnswer(rocm_ck_status code, rocm_ck_records* records) {
    auto answers = takeRecords<Availability>(records, [&](auto field) {
        return Availability{Status(code, field("message")),
                            field("provisional") == "true",
                            field("target"),
                            field("kernel"),
                            field("code_target"),
                            field("pack"),
                            field("package")};
    });
    return answers.empty() ? Availability{Status(code), false, {}, {}, {}, {}, {}} : answers[0];
}

} // namespace detail

struct InstalledKernel {
    std::string name;   ///< empty for a pack that cannot be read
    std::string family; ///< empty for a kernel without a schema
    std::string code_target;
    std::string pack;
    std::string entry;
    std::string reason; ///< "ok", or why this library cannot use it
    std::string message;
    std::string spec;                   ///< as JSON
    std::vector<std::uint8_t> encoding; ///< for decodeSpec()
    std::uint64_t operation_key = 0;
    std::uint64_t fingerprint = 0;
};

/// How to launch a kernel that has no schema.
struct LaunchShape {
    GridDim grid;
    GridDim block;
    unsigned dynamic_lds_bytes = 0;
    void* stream = nullptr;
};

/// Cheap to copy. Keeps its catalog open, and unloads nothing when it goes.
class Kernel {
public:
    const char* name() const { return rocm_ck_kernel_name(handle_.get()); }
    const rocm_ck_kernel* handle() const { return handle_.get(); }

    template <class Problem>
    Result<long_index_t> workspaceSize(const Problem& problem) const {
        std::array<std::int64_t, sizeof(Problem) / sizeof(std::int64_t)> values{};
        std::memcpy(values.data(), &problem, sizeof values);
        std::int64_t bytes = 0;
        const auto code = rocm_ck_workspace_size(handle(), values.data(), values.size(), &bytes);
        return {code, bytes};
    }

    /// `stream` is a hipStream_t or a cudaStream_t, or null for the default stream.
    Status launch(const Args& args, void* stream = nullptr) const {
        return launchTyped(args, nullptr, stream);
    }

    Status launch(const Arguments& arguments, void* stream = nullptr) const {
        if (!arguments.verdict())
            return {ROCM_CK_INVALID_ARGUMENT, std::string(arguments.verdict().message())};
        if (const std::uint64_t own = rocm_ck_kernel_operation_key(handle());
            own != 0 && arguments.operationKey() != 0 && arguments.operationKey() != own)
            return {ROCM_CK_INVALID_ARGUMENT,
                    std::string("kernel '") + name() +
                        "': the Arguments were made for another operation"};
        Status status = launchTyped(arguments.args(), arguments.scalarTypes().data(), stream);
        if (!status)
            status = withCallersNames(status, arguments.slots());
        return status;
    }

    /// For a kernel without a schema. A DeviceBuffer stands for its pointer.
    template <class... Values>
    Status launch(const LaunchShape& shape, const Values&... values) const {
        return launchPlain(shape, unwrap(values)...);
    }

private:
    friend class Catalog;
    explicit Kernel(std::shared_ptr<rocm_ck_kernel> handle) : handle_(std::move(handle)) {}

    Status launchTyped(const Args& args, const std::uint8_t* scalar_types, void* stream) const {
        return Status(rocm_ck_launch(handle(), reinterpret_cast<const rocm_ck_args*>(&args),
                                     scalar_types, stream));
    }

    /// The library knows tensors only by the names in the kernel's own spec.
    static Status withCallersNames(const Status& status, const Slots& slots) {
        std::string names;
        for (int i = 0; i < slots.num_tensors; ++i)
            names.append(i > 0 ? ", " : "").append(detail::at(slots.tensors, i).name.view());
        return {status.code(), status.message() + "; your tensors, by slot, are " + names};
    }

    static void* unwrap(const DeviceBuffer& buffer) { return buffer.data(); }
    static void* unwrap(std::nullptr_t) { return nullptr; }
    template <class T>
    static T unwrap(const T& value) {
        static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                      "a kernel argument is copied byte by byte");
        return value;
    }

    template <class... Values>
    Status launchPlain(const LaunchShape& shape, const Values&... values) const {
        const std::array<rocm_ck_argument, sizeof...(Values)> arguments{
            {{static_cast<const void*>(&values), sizeof(Values), std::is_pointer_v<Values>}...}};
        const rocm_ck_launch_shape c_shape{{shape.grid.x, shape.grid.y, shape.grid.z},
                                           {shape.block.x, shape.block.y, shape.block.z},
                                           shape.dynamic_lds_bytes};
        return Status(rocm_ck_launch_plain(handle(), &c_shape, arguments.data(), arguments.size(),
                                           shape.stream));
    }

    std::shared_ptr<rocm_ck_kernel> handle_;
};

struct CatalogOptions {
    std::string name = {};    ///< sees only NAME_PROCESSOR.kpack; empty sees every pack
    std::string package = {}; ///< answers cite PACKAGE-PROCESSOR; empty is "rocm-ck"
    std::vector<std::string> directories = {};
    std::vector<const rocm_ck_family*> families = {};
};

/// The installed kernels. Thread-safe; copies share one catalog.
class Catalog {
public:
    /// Reads nothing yet. Throws Failure only for invalid options, or without memory.
    explicit Catalog(CatalogOptions options = {}) {
        std::vector<const char*> directories;
        directories.reserve(options.directories.size() + 1);
        for (const std::string& directory : options.directories)
            directories.push_back(directory.c_str());
        directories.push_back(nullptr);
        options.families.push_back(nullptr);
        const rocm_ck_catalog_options c_options{options.name.c_str(), options.package.c_str(),
                                                directories.data(), options.families.data()};
        rocm_ck_catalog* opened = nullptr;
        Status(rocm_ck_open(&c_options, &opened)).orThrow();
        handle_.reset(opened, rocm_ck_close);
    }

    rocm_ck_catalog* handle() const { return handle_.get(); }

    /// `where` is a device's name or a target ID. Starts no runtime.
    Availability query(const std::string& where, const Query& what) const {
        const rocm_ck_request request = what.request();
        rocm_ck_records* records = nullptr;
        const rocm_ck_status code = rocm_ck_query(handle(), where.c_str(), &request, &records);
        return detail::takeAnswer(code, records);
    }

    Availability query(Device device, const Query& what) const {
        return query(device.name(), what);
    }

    /// For an operation of several kernels: the answer for the first that is missing, else the
    /// last.
    Availability queryAll(const std::string& where, const Query& first,
                          const std::convertible_to<Query> auto&... others) const {
        Availability answer = query(where, first);
        ((answer = answer ? query(where, others) : answer), ...);
        return answer;
    }

    /// The first GPU that can serve the query, or the CPU if there is no GPU.
    Result<Device> bestDevice(const Query& what) const {
        const rocm_ck_request request = what.request();
        rocm_ck_device device{};
        const rocm_ck_status code = rocm_ck_best_device(handle(), &request, &device);
        return {code, Device(device)};
    }

    Result<Kernel> load(Device device, const Query& what) const {
        const rocm_ck_request request = what.request();
        rocm_ck_kernel* kernel = nullptr;
        const rocm_ck_status code = rocm_ck_load(handle(), device.id(), &request, &kernel);
        return {code, Kernel({handle_, kernel})};
    }

    /// Loads every kernel that load() could choose for any problem. Call it before a capture.
    Status preload(Device device, const Query& what) const {
        const rocm_ck_request request = what.request();
        return Status(rocm_ck_preload(handle(), device.id(), &request));
    }

    /// See rocm_ck_release().
    Status release() const { return Status(rocm_ck_release(handle())); }

    Result<std::vector<InstalledKernel>> list() const {
        rocm_ck_records* records = nullptr;
        const rocm_ck_status code = rocm_ck_list_kernels(handle(), &records);
        return {code, detail::takeRecords<InstalledKernel>(records, [](auto field) {
                    return InstalledKernel{field("name"),
                                           field("family"),
                                           field("code_target"),
                                           field("pack"),
                                           field("entry"),
                                           field("reason"),
                                           field("message"),
                                           field("spec"),
                                           fromHex(field("encoding")),
                                           hashFrom(field("operation_key")),
                                           hashFrom(field("fingerprint"))};
                })};
    }

    /// Where packs are looked for, in order.
    Result<std::vector<std::string>> directories() const {
        rocm_ck_records* records = nullptr;
        const rocm_ck_status code = rocm_ck_list_directories(handle(), &records);
        return {code, detail::takeRecords<std::string>(records,
                                                       [](auto field) { return field("path"); })};
    }

private:
    static std::uint64_t hashFrom(const std::string& digits) {
        return digits.empty() ? 0 : std::stoull(digits, nullptr, 16);
    }

    static std::vector<std::uint8_t> fromHex(const std::string& digits) {
        std::vector<std::uint8_t> bytes;
        for (std::size_t i = 0; i < digits.size(); i += 2)
            bytes.push_back(static_cast<std::uint8_t>(std::stoi(digits.substr(i, 2), nullptr, 16)));
        return bytes;
    }

    std::shared_ptr<rocm_ck_catalog> handle_;
};

} // namespace rocm_ck
