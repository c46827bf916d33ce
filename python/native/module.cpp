// rocm_ck._native: the part of a call that is repeated. It finds the program for the arguments'
// shapes, allocates the results and runs it. Making a program is left to Python.
#include "array.hpp"
#include "program.hpp"

namespace rocm_ck::python {
namespace {

/// Decoding meets a new shape at each token, so the oldest programs must go.
constexpr Py_ssize_t kMostPrograms = 2048;

struct State {
    PyObject* programs = nullptr;
    PyObject* readers = nullptr; ///< by type; None for what is no array
    PyObject* find_reader = nullptr;
    PyObject* make_program = nullptr;
    PyObject* raise_status = nullptr;
    PyObject* varying_type = nullptr;
};

State& state() {
    static State state;
    return state;
}

PyObject* typeOf(PyObject* object) { return reinterpret_cast<PyObject*>(Py_TYPE(object)); }

PyObject* readerOf(PyObject* object) {
    if (PyObject* known = PyDict_GetItem(state().readers, typeOf(object)))
        return known;
    const Object reader = owned(PyObject_CallFunctionObjArgs(state().find_reader, object, nullptr));
    require(PyDict_SetItem(state().readers, typeOf(object), reader.get()) == 0);
    return PyDict_GetItem(state().readers, typeOf(object));
}

Object descriptionOf(PyObject* object) {
    PyObject* reader = readerOf(object);
    return reader == Py_None ? shared(Py_None) : Array(object, reader).describe();
}

class Call {
public:
    /// The operator, and its arguments.
    explicit Call(std::span<PyObject* const> arguments)
        : objects_(arguments.begin(), arguments.end()),
          key_(owned(PyTuple_New(static_cast<Py_ssize_t>(arguments.size())))) {
        constexpr std::size_t kUsualKeyBytes = 512;
        constexpr std::size_t kUsualAllocations = 4;
        std::string layouts;
        layouts.reserve(kUsualKeyBytes);
        values_.reserve(arguments.size() + kUsualAllocations);
        values_.push_back(0);
        layouts.append(reinterpret_cast<const char*>(arguments.data()), sizeof(void*));
        for (std::size_t i = 1; i < arguments.size(); ++i)
            PyTuple_SetItem(key_.get(), static_cast<Py_ssize_t>(i),
                            Py_NewRef(read(arguments[i], layouts)));
        const auto size = static_cast<Py_ssize_t>(layouts.size());
        PyTuple_SetItem(key_.get(), 0,
                        owned(PyBytes_FromStringAndSize(layouts.data(), size)).release());
    }

    Object run() {
        const Object capsule = findProgram();
        auto& program = *static_cast<Program*>(PyCapsule_GetPointer(capsule.get(), nullptr));
        forEach(program.allocators, [&](PyObject* allocator) {
            PyObject* made = kept_.emplace_back(owned(PyObject_CallNoArgs(allocator))).get();
            objects_.push_back(made);
            Array array(made, readerOf(made));
            add(array);
        });
        void* stream = nullptr;
        if (program.stream != Py_None)
            stream = PyLong_AsVoidPtr(owned(PyObject_CallNoArgs(program.stream)).get());

        PyThreadState* thread = PyEval_SaveThread();
        const rocm_ck_status status = program.run(values_, stream);
        PyEval_RestoreThread(thread);

        if (status != ROCM_CK_OK)
            owned(PyObject_CallFunction(state().raise_status, "i", static_cast<int>(status)));
        if (program.finish != Py_None)
            owned(PyObject_CallNoArgs(program.finish));
        return resultsOf(program);
    }

private:
    void add(Array& array) {
        values_.push_back(reinterpret_cast<std::intptr_t>(array.data()));
        if (Object keeper = array.takeKeeper())
            kept_.push_back(std::move(keeper));
    }

    /// Returns what stands for the argument in the key.
    PyObject* read(PyObject* argument, std::string& layouts) {
        if (typeOf(argument) == state().varying_type) {
            values_.push_back(integerOf(argument));
            return state().varying_type;
        }
        PyObject* reader = argument == Py_None ? Py_None : readerOf(argument);
        if (reader == Py_None) {
            values_.push_back(0);
            return argument;
        }
        Array array(argument, reader);
        array.appendKey(layouts);
        add(array);
        return typeOf(argument);
    }

    Object findProgram() {
        PyObject* programs = state().programs;
        if (PyObject* known = PyDict_GetItemWithError(programs, key_.get()))
            return shared(known);
        require(PyErr_Occurred() == nullptr);

        const Object arguments = owned(PyList_New(0));
        for (PyObject* each : objects_)
            require(PyList_Append(arguments.get(), each) == 0);
        auto program = std::make_unique<Program>(
            owned(PyObject_CallFunctionObjArgs(state().make_program, arguments.get(), nullptr)));
        Object capsule = owned(PyCapsule_New(program.get(), nullptr, [](PyObject* dying) {
            delete static_cast<Program*>(PyCapsule_GetPointer(dying, nullptr));
        }));
        std::ignore = program.release();

        Py_ssize_t position = 0;
        PyObject* oldest = nullptr;
        if (PyDict_Size(programs) >= kMostPrograms &&
            PyDict_Next(programs, &position, &oldest, nullptr) != 0)
            require(PyDict_DelItem(programs, shared(oldest).get()) == 0);
        require(PyDict_SetItem(programs, key_.get(), capsule.get()) == 0);
        return capsule;
    }

    /// None, the only one, or a tuple.
    Object resultsOf(const Program& program) const {
        const auto result = [&](Py_ssize_t i) {
            const long long index = integerOf(PyTuple_GetItem(program.results, i));
            return shared(index < 0 ? Py_None : objects_.at(static_cast<std::size_t>(index)));
        };
        const Py_ssize_t count = PyTuple_Size(program.results);
        if (count <= 1)
            return count == 1 ? result(0) : shared(Py_None);
        Object all = owned(PyTuple_New(count));
        for (Py_ssize_t i = 0; i < count; ++i)
            PyTuple_SetItem(all.get(), i, result(i).release());
        return all;
    }

    std::vector<PyObject*> objects_;
    std::vector<std::intptr_t> values_; ///< of the objects
    std::vector<Object> kept_;
    Object key_;
};

template <class Work>
PyObject* guarded(Work work) {
    try {
        return work().release();
    } catch (const Raised&) {
        return nullptr;
    } catch (const std::bad_alloc&) {
        return PyErr_NoMemory();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_RuntimeError, error.what());
        return nullptr;
    }
}

PyObject* call(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
    return guarded([&] {
        if (count == 0)
            refuse(PyExc_TypeError, "call() needs an operator");
        return Call({arguments, static_cast<std::size_t>(count)}).run();
    });
}

PyObject* describe(PyObject*, PyObject* object) {
    return guarded([&] { return descriptionOf(object); });
}

PyObject* isExchange(PyObject*, PyObject* object) {
    return PyBool_FromLong(static_cast<long>(Array::exchangeOf(object) != nullptr));
}

PyObject* version(PyObject*, PyObject*) { return PyUnicode_FromString(rocm_ck_version()); }

PyObject* configure(PyObject*, PyObject* hooks) {
    return guarded([&] {
        State& to = state();
        require(PyArg_ParseTuple(hooks, "OOOO", &to.find_reader, &to.make_program, &to.raise_status,
                                 &to.varying_type) != 0);
        Py_IncRef(hooks);
        to.programs = owned(PyDict_New()).release();
        to.readers = owned(PyDict_New()).release();
        return shared(Py_None);
    });
}

} // namespace
} // namespace rocm_ck::python

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python looks for this
PyMODINIT_FUNC PyInit__native() {
    using namespace rocm_ck::python;
    static std::array<PyMethodDef, 6> methods{
        {{"call", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)), METH_FASTCALL,
          nullptr},
         {"describe", describe, METH_O, nullptr},
         {"is_exchange", isExchange, METH_O, nullptr},
         {"version", version, METH_NOARGS, nullptr},
         {"configure", configure, METH_VARARGS, nullptr}}};
    static PyModuleDef definition{PyModuleDef_HEAD_INIT,
                                  "rocm_ck._native",
                                  nullptr,
                                  -1,
                                  methods.data(),
                                  nullptr,
                                  nullptr,
                                  nullptr,
                                  nullptr};
    return PyModule_Create(&definition);
}
