#include "api/modules.hpp"

#include "base/environment.hpp"

#include <map>
#include <mutex>
#include <tuple>

namespace rocm_ck::host {
namespace {

struct Loaded {
    std::mutex mutex;
    std::map<std::tuple<Backend*, int, ContentHash>, std::shared_ptr<const Module>> modules;
};

Loaded& loaded() {
    static auto* const all = new Loaded; // never destroyed: HIP may outlive static destructors
    return *all;
}

} // namespace

std::shared_ptr<const Module> acquireModule(Backend& backend, int device,
                                            const std::shared_ptr<const Image>& image) {
    const std::tuple key{&backend, device, image->hash};
    std::unique_lock lock(loaded().mutex);
    if (const auto known = loaded().modules.find(key); known != loaded().modules.end())
        return known->second;
    // Binding cpu code waits for the dynamic linker, whose holder may be a constructor that waits
    // for this lock. A second copy of such code, unlike a GPU's, can be unloaded at any time.
    if (&backend == &cpuBackend())
        lock.unlock();
    logDebug("loading ", image->bytes.size(), " bytes of ", image->object.target, " code");
    const auto module = std::make_shared<const Module>(
        Module{&backend, device, image, backend.loadModule(device, image->bytes.view())});
    if (!lock.owns_lock())
        lock.lock();
    const auto [slot, is_first] = loaded().modules.emplace(key, module);
    if (!is_first)
        backend.unloadModule(device, module->handle);
    return slot->second;
}

void unloadUnusedModules() {
    const std::scoped_lock lock(loaded().mutex);
    std::erase_if(loaded().modules, [](const auto& slot) {
        const std::shared_ptr<const Module>& module = slot.second;
        if (module.use_count() == 1)
            module->backend->unloadModule(module->device, module->handle);
        return module.use_count() == 1;
    });
}

} // namespace rocm_ck::host
