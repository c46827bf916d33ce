// The memory layouts of DLPack 1.x and of NumPy's array interface, as far as they are read.
#pragma once

#include <Python.h>

#include <cstdint>

namespace rocm_ck::python {

struct DlTensor {
    void* data;
    std::int32_t device_type;
    std::int32_t device_id;
    std::int32_t rank;
    std::uint8_t type_code;
    std::uint8_t bits;
    std::uint16_t lanes;
    const std::int64_t* lengths;
    const std::int64_t* strides; ///< in elements; null if it is packed
    std::uint64_t byte_offset;
};

/// In a capsule named "dltensor_versioned". One named "dltensor" begins with the DlTensor.
struct DlVersionedTensor {
    static constexpr std::uint64_t kReadOnly = 1;
    static constexpr std::uint64_t kCopied = 2;

    std::uint32_t major, minor;
    void* context;
    void (*deleter)(DlVersionedTensor*);
    std::uint64_t flags;
    DlTensor tensor;
};

/// In the capsule `__dlpack_c_exchange_api__` of an array's type.
struct DlExchange {
    std::uint32_t major, minor;
    const DlExchange* earlier;
    void* allocate;
    void* export_managed;
    void* import_managed;
    int (*view)(void* array, DlTensor* out); ///< may be null
};

/// In the capsule `__array_struct__`, which unlike DLPack has every dtype in every NumPy.
struct NumpyInterface {
    static constexpr int kAligned = 0x100;
    static constexpr int kNativeOrder = 0x200;
    static constexpr int kWritable = 0x400;

    int two;
    int rank;
    char kind;
    int item_bytes;
    int flags;
    const Py_intptr_t* lengths;
    const Py_intptr_t* strides; ///< in bytes; null if it is packed
    void* data;
};

} // namespace rocm_ck::python
