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
    const std::scoped_lock lock(loaded().mutex);
    std::shared_ptr<const Module>& module = loaded().modules[{&backend, device, image->hash}];
    if (!module) {
        logDebug("loading ", image->bytes.size(), " bytes of ", image->object.target, " code");
        module = std::make_shared<Module>(
            Module{&backend, device, image, backend.loadModule(device, image->bytes.view())});
    }
    return module;
}

void unloadUnusedModules() {
    const std::scoped_lock lock(loaded().mutex);
    std::erase_if(loaded().modules, [](const auto& slot) {
        const std::shared_ptr<const Module>& module = slot.second;
        if (module.use_count() == 1)
            module->backend->unloadModule(module->device, module->handle);
        return module.use_count() <= 1;
    });
}

} // namespace rocm_ck::host
