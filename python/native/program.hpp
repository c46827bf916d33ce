// The prepared operations of one call. Running them again takes only the arrays' addresses.
#pragma once

#include "object.hpp"

#include <rocm_ck/operation.h>

#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace rocm_ck::python {

class Program {
public:
    /// For each argument and then each allocation: an array's address, or a varying integer.
    using Values = std::span<const std::intptr_t>;

    /// From a `_dispatch.Program`, which keeps the operations alive.
    explicit Program(Object source) : source_(std::move(source)) {
        PyObject* steps = nullptr;
        PyObject* keep = nullptr;
        require(PyArg_ParseTuple(source_.get(), "OOOOOO", &allocators, &results, &stream, &finish,
                                 &steps, &keep) != 0);
        forEach(steps, [&](PyObject* step) { steps_.push_back(stepOf(step)); });
    }

    /// Touches no Python object, so the caller need not hold the interpreter's lock.
    rocm_ck_status run(Values values, void* on) {
        const std::scoped_lock lock(mutex_);
        for (const Step& step : steps_)
            if (const rocm_ck_status status = run(step, values, on); status != ROCM_CK_OK)
                return status;
        return ROCM_CK_OK;
    }

    PyObject* allocators = nullptr; ///< functions that each give a new array
    PyObject* results = nullptr;    ///< indices of values, or -1 for None
    PyObject* stream = nullptr;     ///< None, or a function that gives the current stream
    PyObject* finish = nullptr;     ///< None, or a function to call afterwards

private:
    struct Address {
        int value = -1; ///< at -1, the offset is the address
        long long offset = 0;

        void* in(Values values) const {
            const std::intptr_t base = value < 0 ? 0 : values[static_cast<std::size_t>(value)];
            return reinterpret_cast<void*>(base + offset); // NOLINT(performance-no-int-to-ptr)
        }
    };

    struct Binding {
        std::string name;
        Address address;
        std::vector<std::int64_t> lengths, strides;
    };

    struct Step {
        rocm_ck_operation* operation = nullptr;
        std::vector<Binding> tensors;
        std::vector<std::pair<std::string, std::size_t>> varying;
        Address workspace;
        long long workspace_bytes = 0;
    };

    static Binding bindingOf(PyObject* tuple) {
        Binding binding;
        const char* name = nullptr;
        PyObject* lengths = nullptr;
        PyObject* strides = nullptr;
        require(PyArg_ParseTuple(tuple, "s(iL)OO", &name, &binding.address.value,
                                 &binding.address.offset, &lengths, &strides) != 0);
        binding.name = name;
        forEach(lengths, [&](PyObject* each) { binding.lengths.push_back(integerOf(each)); });
        forEach(strides, [&](PyObject* each) { binding.strides.push_back(integerOf(each)); });
        return binding;
    }

    static Step stepOf(PyObject* tuple) {
        Step step;
        PyObject* operation = nullptr;
        PyObject* tensors = nullptr;
        PyObject* varying = nullptr;
        require(PyArg_ParseTuple(tuple, "OOO(iL)L", &operation, &tensors, &varying,
                                 &step.workspace.value, &step.workspace.offset,
                                 &step.workspace_bytes) != 0);
        step.operation = static_cast<rocm_ck_operation*>(PyLong_AsVoidPtr(operation));
        forEach(tensors, [&](PyObject* each) { step.tensors.push_back(bindingOf(each)); });
        forEach(varying, [&](PyObject* each) {
            const char* name = nullptr;
            int value = 0;
            require(PyArg_ParseTuple(each, "si", &name, &value) != 0);
            step.varying.emplace_back(name, value);
        });
        return step;
    }

    static rocm_ck_status run(const Step& step, Values values, void* on) {
        for (const Binding& each : step.tensors) {
            const rocm_ck_tensor tensor{
                sizeof tensor,       each.address.in(values), nullptr,
                each.lengths.size(), each.lengths.data(),     each.strides.data()};
            if (const auto status =
                    rocm_ck_operation_bind(step.operation, each.name.c_str(), &tensor);
                status != ROCM_CK_OK)
                return status;
        }
        for (const auto& [name, value] : step.varying)
            if (const auto status =
                    rocm_ck_operation_set_integer(step.operation, name.c_str(), values[value]);
                status != ROCM_CK_OK)
                return status;
        return rocm_ck_operation_run(step.operation, step.workspace.in(values),
                                     step.workspace_bytes, on);
    }

    Object source_;
    std::vector<Step> steps_;
    std::mutex mutex_; ///< an operation is one thread's at a time
};

} // namespace rocm_ck::python
