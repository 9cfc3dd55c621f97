/* The functions of gpucomp._engine that give a job its inputs. */
#include "python/engine.h"

#include "python/dlpack.h"

#include <stdbool.h>

static PyObject *add_paths(PyObject *module, PyObject *args) {
    gpc_job *job;
    PyObject *names;
    if (!PyArg_ParseTuple(args, "O&O!", to_job, &job, &PyTuple_Type, &names)) return NULL;
    Py_ssize_t count = PyTuple_Size(names), done = 0;
    char **paths = calloc((size_t)count + 1, sizeof *paths);
    if (!paths) return PyErr_NoMemory();
    while (done < count && PyBytes_AsStringAndSize(PyTuple_GetItem(names, done), &paths[done], NULL) == 0) done++;
    PyObject *status =
        done < count ? NULL : PyLong_FromLong(gpc_job_add_files(job, (const char *const *)paths, (size_t)count));
    free(paths);
    return status;
}

static PyObject *add_view(PyObject *module, PyObject *args) {
    gpc_job *job;
    void *values;
    const char *type;
    long long rows, columns, down, across;
    int gpu;
    if (!PyArg_ParseTuple(args, "O&O&s(LL)(LL)i", to_job, &job, to_address, &values, &type, &rows, &columns, &down,
                          &across, &gpu))
        return NULL;
    return PyLong_FromLong(
        gpc_job_add_view(job, values, type, (uint64_t[]){rows, columns}, (int64_t[]){down, across}, gpu));
}

static PyObject *set_groups(PyObject *module, PyObject *args) {
    gpc_job *job;
    void *values;
    const char *side, *type;
    long long rows, stride;
    int gpu;
    if (!PyArg_ParseTuple(args, "O&sO&sLLi", to_job, &job, &side, to_address, &values, &type, &rows, &stride, &gpu))
        return NULL;
    return PyLong_FromLong(gpc_job_set_groups(job, side, values, type, (uint64_t)rows, stride, gpu));
}

/* The stream's producer may need other Python threads to run. Its capsule releases what is left of it. */
static PyObject *add_table(PyObject *module, PyObject *args) {
    gpc_job *job;
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O&O", to_job, &job, &capsule)) return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gpc_status status = gpc_job_add_table(job, stream);
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(status);
}

/* An exception that is set already has cancelled the job, and must stay. The reader itself raises none. */
static int call_reader(void *reader, uint64_t offset, void *to, size_t bytes) {
    PyGILState_STATE state = PyGILState_Ensure();
    bool is_cancelled = PyErr_Occurred();
    PyObject *result =
        is_cancelled ? NULL : PyObject_CallFunction(reader, "KNn", offset, PyLong_FromVoidPtr(to), (Py_ssize_t)bytes);
    bool failed = result != Py_True;
    Py_XDECREF(result);
    if (!is_cancelled) PyErr_Clear();
    PyGILState_Release(state);
    return failed;
}

static PyObject *add_reader(PyObject *module, PyObject *args) {
    gpc_job *job;
    unsigned long long bytes;
    PyObject *reader;
    if (!PyArg_ParseTuple(args, "O&KO", to_job, &job, &bytes, &reader)) return NULL;
    return PyLong_FromLong(gpc_job_add_reader(job, "npy", bytes, call_reader, reader));
}

static PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(numbers ? count : 0);
    for (int i = 0; tuple && numbers && i < count; i++) PyTuple_SetItem(tuple, i, PyLong_FromLongLong(numbers[i]));
    return tuple;
}

static PyObject *locate(PyObject *module, PyObject *capsule) {
    const gpc_dl_tensor *tensor = PyCapsule_GetPointer(capsule, GPC_DLPACK_CAPSULE);
    if (!tensor) return NULL;
    return Py_BuildValue("NiiiNN", PyLong_FromVoidPtr((char *)tensor->data + tensor->byte_offset), tensor->device_id,
                         tensor->type_code, tensor->type_bits, tuple_of(tensor->shape, tensor->dimensions),
                         tuple_of(tensor->strides, tensor->dimensions));
}

PyMethodDef gpc_operand_functions[] = {
    {"add_paths", add_paths, METH_VARARGS},
    {"add_view", add_view, METH_VARARGS},
    {"set_groups", set_groups, METH_VARARGS},
    {"add_table", add_table, METH_VARARGS},
    {"add_reader", add_reader, METH_VARARGS},
    {"locate", locate, METH_O},
    {NULL},
};
