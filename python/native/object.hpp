// Owned references to Python objects.
#pragma once

#include <Python.h>

#include <memory>

namespace rocm_ck::python {

/// Thrown once Python's own exception is set.
struct Raised {};

struct Release {
    void operator()(PyObject* object) const { Py_DecRef(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

/// Takes what a call of Python's returned.
inline Object owned(PyObject* object) {
    if (object == nullptr)
        throw Raised{};
    return Object(object);
}

inline Object shared(PyObject* object) { return Object(Py_NewRef(object)); }

inline void require(bool succeeded) {
    if (!succeeded)
        throw Raised{};
}

[[noreturn]] inline void refuse(PyObject* type, const char* message) {
    PyErr_SetString(type, message);
    throw Raised{};
}

inline long long integerOf(PyObject* number) {
    const long long value = PyLong_AsLongLong(number);
    require(value != -1 || PyErr_Occurred() == nullptr);
    return value;
}

template <class Visit>
void forEach(PyObject* tuple, Visit visit) {
    const Py_ssize_t size = PyTuple_Size(tuple);
    require(size >= 0);
    for (Py_ssize_t i = 0; i < size; ++i)
        visit(PyTuple_GetItem(tuple, i));
}

} // namespace rocm_ck::python
