// A stand-in CUDA driver that runs nothing. It fails each call that the real one would fail, and
// prints what it is asked to stderr. It starts on the first call, from these variables:
//
//   CUDA_STUB_DEVICES   compute capabilities such as 90, comma-separated
//   CUDA_STUB_VERSION   as cuDriverGetVersion gives it
//   CUDA_STUB_REFUSAL   if set, no module loads, and this is the compiler's log
//
// Its clock advances by a microsecond for each workgroup that is launched.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <sstream>
#include <string>
#include <vector>

namespace {

enum Status : std::uint16_t {
    Ok = 0,
    InvalidValue = 1,
    NoDevice = 100,
    InvalidContext = 201,
    InvalidPtx = 218,
    InvalidHandle = 400,
    UnsafeInCapture = 900,
};

constexpr int kMostSharedBytes = 227 * 1024;
constexpr int kRelaxedMode = 2;

struct Context {
    int device;
    int capability;
};
struct Module {
    Context* context;
};
struct Function {
    Context* context;
    std::string symbol;
    unsigned most_dynamic_bytes = 48 * 1024;
};

std::deque<Context> contexts;
std::deque<Module> modules;
std::deque<Function> functions;
std::deque<float> moments; ///< events and graphs
std::vector<Context*> stack;
float* capture = nullptr;
int capture_mode = 0;
float clock_ms = 0;

Context* current() { return stack.empty() ? nullptr : stack.back(); }

Status mayDoUnsafeWork() {
    if (current() == nullptr)
        return InvalidContext;
    return capture != nullptr && capture_mode != kRelaxedMode ? UnsafeInCapture : Ok;
}

template <class T, class Value>
Status give(T* out, Value value, Status status = Ok) {
    *out = value;
    return status;
}

} // namespace

extern "C" {

int cuInit(unsigned) {
    std::fputs("stub: init\n", stderr);
    const char* list = std::getenv("CUDA_STUB_DEVICES");
    std::istringstream in(list != nullptr && contexts.empty() ? list : "");
    for (std::string item; std::getline(in, item, ',');)
        contexts.push_back({static_cast<int>(contexts.size()), std::stoi(item)});
    return contexts.empty() ? NoDevice : Ok;
}

int cuDriverGetVersion(int* version) {
    const char* text = std::getenv("CUDA_STUB_VERSION");
    return give(version, text != nullptr ? std::stoi(text) : 99000);
}

int cuGetErrorName(int status, const char** name) {
    return give(name, status == InvalidPtx ? "CUDA_ERROR_INVALID_PTX" : nullptr);
}

int cuDeviceGetCount(int* count) { return give(count, static_cast<int>(contexts.size())); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    const int capability = contexts.at(device).capability;
    switch (attribute) {
    case 16: return give(value, 132);
    case 75: return give(value, capability / 10);
    case 76: return give(value, capability % 10);
    case 97: return give(value, kMostSharedBytes);
    default: return InvalidValue;
    }
}

int cuDevicePrimaryCtxRetain(Context** context, int device) {
    std::fprintf(stderr, "stub: context for %d\n", device);
    return give(context, &contexts.at(device));
}

int cuCtxGetCurrent(Context** context) { return give(context, current()); }

int cuCtxPushCurrent_v2(Context* context) {
    stack.push_back(context);
    return Ok;
}

int cuCtxPopCurrent_v2(Context** context) {
    if (stack.empty())
        return InvalidContext;
    *context = stack.back();
    stack.pop_back();
    return Ok;
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
    std::swap(*mode, capture_mode);
    return Ok;
}

int cuModuleLoadDataEx(Module** module, const char* image, unsigned, const int* options,
                       void** values) {
    if (const char* log = std::getenv("CUDA_STUB_REFUSAL"); log != nullptr && options[0] == 5) {
        std::snprintf(static_cast<char*>(values[0]), reinterpret_cast<std::size_t>(values[1]), "%s",
                      log);
        return InvalidPtx;
    }
    if (std::strncmp(image, "\177ELF", 4) == 0)
        std::fputs("stub: load cubin\n", stderr);
    else
        std::fprintf(stderr, "stub: load %zu bytes of PTX\n", std::strlen(image));
    return give(module, &modules.emplace_back(Module{current()}), mayDoUnsafeWork());
}

int cuModuleUnload(Module* module) {
    std::fputs("stub: unload\n", stderr);
    return module->context == current() ? Ok : InvalidContext;
}

int cuModuleGetFunction(Function** function, Module* module, const char* symbol) {
    return give(function, &functions.emplace_back(Function{module->context, symbol}),
                mayDoUnsafeWork());
}

int cuFuncGetAttribute(int* value, int attribute, Function*) {
    return give(value, 0, attribute == 1 ? Ok : InvalidValue);
}

int cuFuncSetAttribute(Function* function, int attribute, int value) {
    return give(&function->most_dynamic_bytes, value,
                attribute == 8 && value <= kMostSharedBytes ? Ok : InvalidValue);
}

int cuLaunchKernel(Function* function, unsigned x, unsigned y, unsigned z, unsigned threads,
                   unsigned, unsigned, unsigned lds, void* stream, void**, void** extra) {
    if (function->context != current())
        return InvalidHandle;
    if (lds > function->most_dynamic_bytes || (extra != nullptr && extra[4] != nullptr))
        return InvalidValue;
    const std::size_t size = extra != nullptr ? *static_cast<std::size_t*>(extra[3]) : 0;
    std::fprintf(stderr, "stub: launch %.20s on %d: %u threads, %u LDS, stream %p, %zu bytes ",
                 function->symbol.c_str(), current()->device, threads, lds, stream, size);
    for (std::size_t i = 0; i < size && i < 24; ++i)
        std::fprintf(stderr, "%02x", static_cast<unsigned char*>(extra[1])[i]);
    std::fputs("\n", stderr);
    (capture != nullptr ? *capture : clock_ms) += static_cast<float>(x * y * z) / 1000;
    return Ok;
}

int cuMemAlloc_v2(void** memory, std::size_t size) {
    const Status status = mayDoUnsafeWork();
    return give(memory, status == Ok ? std::aligned_alloc(256, size / 256 * 256 + 256) : nullptr,
                status);
}

int cuMemFree_v2(void* memory) {
    std::free(memory);
    return mayDoUnsafeWork();
}

int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t size) {
    std::memcpy(to, from, size);
    return mayDoUnsafeWork();
}

int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t size) {
    return cuMemcpyHtoD_v2(to, from, size);
}

int cuStreamCreate(void** stream, unsigned) { return give(stream, &clock_ms, mayDoUnsafeWork()); }
int cuStreamSynchronize(void*) { return mayDoUnsafeWork(); }
int cuStreamBeginCapture_v2(void*, int) { return give(&capture, &moments.emplace_back()); }

int cuStreamEndCapture(void*, float** graph) {
    *graph = capture;
    return give(&capture, nullptr);
}

int cuGraphInstantiateWithFlags(float** executable, float* graph, unsigned long long) {
    return give(executable, graph);
}

int cuGraphLaunch(const float* graph, void*) { return give(&clock_ms, clock_ms + *graph); }
int cuGraphDestroy(void*) { return Ok; }
int cuGraphExecDestroy(void*) { return Ok; }

int cuEventCreate(float** event, unsigned) { return give(event, &moments.emplace_back()); }
int cuEventRecord(float* event, void*) { return give(event, clock_ms); }
int cuEventSynchronize(void*) { return Ok; }

int cuEventElapsedTime(float* milliseconds, const float* start, const float* end) {
    return give(milliseconds, *end - *start);
}
}
