// The one table of GPU vendors. Devices, `doctor` and timing all read it.
#pragma once

#include "backend/backend.hpp"
#include "backend/shared_library.hpp"

#include <span>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct DeviceFile {
    std::string path;
    int error = 0; ///< why it cannot be opened
};

/// What a vendor's kernel driver tells, before its runtime has been started.
struct DriverView {
    struct Gpu {
        std::string processor;
        DeviceFile device;
    };

    std::vector<Gpu> present;         ///< also those that are forbidden or hidden
    std::vector<DeviceFacts> visible; ///< by ordinal
    DeviceFile control;
    std::vector<std::string> filters; ///< the visibility variables in force
    std::string offered; ///< a GPU that this process is meant to have, even if it cannot open it
    std::string caveat;  ///< what must hold for the runtime to find `visible`, if that is in doubt
    bool unlisted = false; ///< there may be GPUs that only the runtime can list, as on WSL
};

/// The names that a runtime has for the calls that time a kernel. Their parameters are the same.
struct TimingCalls {
    const char* create_stream;
    const char* create_event;
    const char* record_event;
    const char* wait_for_event;
    const char* elapsed_time;
    const char* begin_capture;
    const char* end_capture;
    const char* instantiate_graph;
    const char* launch_graph;
    const char* destroy_graph;
    const char* destroy_instance;
};

struct Vendor {
    std::int32_t backend;
    const char* name;  ///< as in "hip:0"
    const char* title; ///< of the runtime
    const char* library_variable;
    const char* kernel_module;
    const char* deb_package; ///< that holds the runtime
    const char* rpm_package;
    const char* runtime_advice; ///< about which version of that package it takes

    Backend& (*start)();
    Backend* (*running)();
    DriverView (*view)();
    std::string (*versionName)(int runtime_version);
    /// The shell command that lets a user open a device file.
    std::string (*accessFix)(const std::string& quoted_path, int error);

    SharedLibrary (*open)();
    /// For the calling thread, and for good.
    void (*makeCurrent)(const SharedLibrary& library, int ordinal);
    TimingCalls timing;
};

/// In the order in which their devices are listed and tried.
std::span<const Vendor> vendors();
/// Throws ROCM_CK_INVALID_ARGUMENT for a number that is not a GPU back end's.
const Vendor& vendorOf(std::int32_t backend);
const Vendor& vendorOf(const TargetId& gpu);

} // namespace rocm_ck::host
