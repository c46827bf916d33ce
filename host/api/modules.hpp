// Loaded modules, shared by all catalogs of the process, so that each is loaded once per device.
//
// Nothing is ever unloaded as a side effect: hipModuleUnload would ruin a stream capture, even one
// on another thread.
#pragma once

#include "backend/backend.hpp"
#include "catalogue/search.hpp"

#include <memory>

namespace rocm_ck::host {

struct Module {
    Backend* backend;
    int device;
    std::shared_ptr<const Image> image; ///< HIP keeps pointing into it
    void* handle;
};

/// A module stays loaded at least as long as the result is held.
std::shared_ptr<const Module> acquireModule(Backend& backend, int device,
                                            const std::shared_ptr<const Image>& image);

/// Unloads the modules that nobody holds.
void unloadUnusedModules();

} // namespace rocm_ck::host
