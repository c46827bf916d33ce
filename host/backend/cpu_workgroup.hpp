// Runs a grid on the CPU: workgroups on threads, lanes on fibers.
#pragma once

#include <rocm_ck/rocm_ck.h>

#include <string_view>

namespace rocm_ck::host {

using CpuEntry = void (*)(const void* parameters);

/// Returns when the whole grid has run.
void runCpuGrid(CpuEntry entry, const rocm_ck_launch_shape& shape, const void* parameters);

/// The function that cpu code imports under this name, or null.
void* cpuPrimitive(std::string_view name);

} // namespace rocm_ck::host
