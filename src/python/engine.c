/* gpucomp._engine: gpucomp.h for Python, with no logic of its own. Arrays come as addresses, and their owners keep them
 * alive. _engine.pyi has the signatures. */
#include "python/engine.h"

#include "cli/progress.h"

enum { BAR_WIDTH = 80 };

static const char CONTEXT[] = "gpucomp context", INDEX[] = "gpucomp index", MEMORY[] = "gpucomp memory";

typedef struct owned_context {
    gpc_context *context;
    pid_t owner; /* a forked child has neither its threads nor its CUDA */
} owned_context;

static void free_context(PyObject *capsule) {
    owned_context *owned = PyCapsule_GetPointer(capsule, CONTEXT);
    if (owned->owner == getpid()) gpc_context_free(owned->context);
    free(owned);
}

static PyObject *new_context(PyObject *module, PyObject *none) {
    gpc_context *context = gpc_context_new();
    owned_context *owned = context ? malloc(sizeof *owned) : NULL;
    if (!owned) {
        gpc_context_free(context);
        return PyErr_NoMemory();
    }
    gpc_context_keep_buffers(context);
    *owned = (owned_context){context, getpid()};
    PyObject *capsule = PyCapsule_New(owned, CONTEXT, free_context);
    if (capsule) return capsule;
    gpc_context_free(context);
    free(owned);
    return NULL;
}

static void free_job(PyObject *capsule) { gpc_job_free(PyCapsule_GetPointer(capsule, JOB)); }

static PyObject *own_job(gpc_status status, gpc_job *job) {
    PyObject *capsule = status == GPC_OK ? PyCapsule_New(job, JOB, free_job) : PyErr_NoMemory();
    if (!capsule) gpc_job_free(job);
    return capsule;
}

static PyObject *new_job(PyObject *module, PyObject *args) {
    PyObject *capsule;
    const char *command;
    gpc_job *job;
    if (!PyArg_ParseTuple(args, "Os", &capsule, &command)) return NULL;
    const owned_context *owned = PyCapsule_GetPointer(capsule, CONTEXT);
    if (!owned) return NULL;
    gpc_status status = gpc_job_new(owned->context, command, &job);
    return own_job(status, job);
}

static PyObject *new_query(PyObject *module, PyObject *args) {
    PyObject *capsule;
    const char *command;
    gpc_job *job;
    if (!PyArg_ParseTuple(args, "Os", &capsule, &command)) return NULL;
    gpc_index *index = PyCapsule_GetPointer(capsule, INDEX);
    if (!index) return NULL;
    gpc_status status = gpc_index_new_query(index, command, &job);
    return own_job(status, job);
}

static PyObject *set(PyObject *module, PyObject *args) {
    gpc_job *job;
    const char *name, *value;
    if (!PyArg_ParseTuple(args, "O&sy", to_job, &job, &name, &value)) return NULL;
    return PyLong_FromLong(gpc_job_set(job, name, value));
}

static PyObject *set_field(PyObject *module, PyObject *args) {
    gpc_job *job;
    const char *field;
    void *memory;
    Py_ssize_t bytes;
    int gpu;
    if (!PyArg_ParseTuple(args, "O&zO&ni", to_job, &job, &field, to_address, &memory, &bytes, &gpu)) return NULL;
    return PyLong_FromLong(gpc_job_set_output_field(job, field, memory, (size_t)bytes, gpu));
}

static PyObject *collect_field(PyObject *module, PyObject *args) {
    gpc_job *job;
    const char *field;
    if (!PyArg_ParseTuple(args, "O&z", to_job, &job, &field)) return NULL;
    return PyLong_FromLong(gpc_job_collect_field(job, field));
}

static void free_memory(PyObject *capsule) { free(PyCapsule_GetPointer(capsule, MEMORY)); }

static PyObject *take_field(PyObject *module, PyObject *args) {
    gpc_job *job;
    const char *field;
    size_t bytes;
    if (!PyArg_ParseTuple(args, "O&z", to_job, &job, &field)) return NULL;
    void *memory = gpc_job_take_field(job, field, &bytes);
    PyObject *owner = memory ? PyCapsule_New(memory, MEMORY, free_memory) : Py_NewRef(Py_None);
    if (owner) return Py_BuildValue("NNn", owner, PyLong_FromVoidPtr(memory), (Py_ssize_t)bytes);
    free(memory);
    return NULL;
}

static PyObject *keep_keys(PyObject *module, PyObject *capsule) {
    gpc_job *job;
    if (!to_job(capsule, &job)) return NULL;
    gpc_job_keep_keys(job);
    Py_RETURN_NONE;
}

static PyObject *finish_keys(PyObject *module, PyObject *args) {
    gpc_job *job;
    void *cells;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O&O&n", to_job, &job, to_address, &cells, &count)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gpc_job_finish_keys(job, cells, (size_t)count);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *merge_lists(PyObject *module, PyObject *args) {
    void *into, *other;
    Py_ssize_t rows, k;
    if (!PyArg_ParseTuple(args, "O&O&nn", to_address, &into, to_address, &other, &rows, &k)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gpc_status status = gpc_merge_lists(into, other, (uint64_t)rows, (uint64_t)k);
    PyEval_RestoreThread(thread);
    return status == GPC_OK ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

/* Callbacks come on the thread that runs the job. An exception stays set on it, and cancels the job. */
typedef struct watcher {
    PyThreadState *thread;
    PyObject *notes;
    bool raised;
    gpc_meter meter; /* draws into `line`, or nowhere */
    char line[2 * BAR_WIDTH];
} watcher;

/* Through sys.stderr, so that a notebook shows it. */
static void show_bar(watcher *w) {
    fputc(0, w->meter.to);
    rewind(w->meter.to);
    if (*w->line) PySys_FormatStderr("%s", w->line);
}

static int on_progress(void *user, const char *stage, double done, double total, const char *unit) {
    watcher *w = user;
    if (w->raised) return true;
    PyEval_RestoreThread(w->thread);
    w->raised = PyErr_CheckSignals() != 0;
    if (w->meter.to && !w->raised) {
        gpc_meter_update(&w->meter, gpc_meter_now(), stage, done, total, unit);
        show_bar(w);
    }
    PyEval_SaveThread();
    return w->raised;
}

static void on_note(void *user, const char *text) {
    watcher *w = user;
    if (w->raised) return;
    PyEval_RestoreThread(w->thread);
    PyObject *note = PyUnicode_DecodeFSDefault(text);
    w->raised = !note || PyList_Append(w->notes, note) != 0;
    Py_XDECREF(note);
    PyEval_SaveThread();
}

/* Runs the job or, with `index`, makes an index of it. Other Python threads run meanwhile. */
static PyObject *watch(gpc_job *job, bool draws, PyObject *notes, gpc_index **index) {
    watcher w = {.notes = notes, .meter.width = BAR_WIDTH};
    if (draws) w.meter.to = fmemopen(w.line, sizeof w.line, "w");
    gpc_job_on_progress(job, on_progress, &w);
    gpc_job_on_note(job, on_note, &w);
    w.thread = PyEval_SaveThread();
    gpc_status status = index ? gpc_index_new(job, index) : gpc_job_run(job);
    PyEval_RestoreThread(w.thread);
    if (w.meter.to) {
        gpc_meter_clear(&w.meter);
        show_bar(&w);
        fclose(w.meter.to);
    }
    return w.raised ? NULL : PyLong_FromLong(status);
}

static PyObject *run(PyObject *module, PyObject *args) {
    gpc_job *job;
    int draws;
    PyObject *notes;
    if (!PyArg_ParseTuple(args, "O&pO!", to_job, &job, &draws, &PyList_Type, &notes)) return NULL;
    return watch(job, draws, notes, NULL);
}

/* An index's capsule keeps that of its context alive. */
static void free_index(PyObject *capsule) {
    PyObject *context = PyCapsule_GetContext(capsule);
    const owned_context *owned = PyCapsule_GetPointer(context, CONTEXT);
    if (owned->owner == getpid()) gpc_index_free(PyCapsule_GetPointer(capsule, INDEX));
    Py_DECREF(context);
}

static PyObject *new_index(PyObject *module, PyObject *args) {
    PyObject *context, *job_capsule, *notes;
    gpc_job *job;
    gpc_index *index;
    int draws;
    if (!PyArg_ParseTuple(args, "OOpO!", &context, &job_capsule, &draws, &PyList_Type, &notes) ||
        !to_job(job_capsule, &job))
        return NULL;
    PyObject *status = watch(job, draws, notes, &index);
    if (!index) return status;
    PyCapsule_SetDestructor(job_capsule, NULL);
    PyCapsule_SetName(job_capsule, NULL);
    PyObject *capsule = status ? PyCapsule_New(index, INDEX, free_index) : NULL;
    Py_XDECREF(status);
    if (!capsule) {
        gpc_index_free(index);
        return NULL;
    }
    PyCapsule_SetContext(capsule, Py_NewRef(context));
    const gpc_index_info *info = gpc_index_describe(index);
    return Py_BuildValue("NKKKss", capsule, info->rows, info->columns, info->bytes, info->device, info->method);
}

static PyObject *options(PyObject *module, PyObject *args) {
    const char *command;
    if (!PyArg_ParseTuple(args, "s", &command)) return NULL;
    PyObject *found = PyDict_New();
    const gpc_option_info *option;
    for (size_t i = 0; found && (option = gpc_option_at(command, i)); i++)
        if (PyDict_SetItemString(found, option->name, option->value ? Py_True : Py_False) != 0) Py_CLEAR(found);
    return found;
}

static PyObject *texts(PyObject *module, PyObject *capsule) {
    gpc_job *job;
    if (!to_job(capsule, &job)) return NULL;
    return Py_BuildValue("yyy", gpc_job_message(job), gpc_job_report(job), gpc_job_summary(job));
}

static PyObject *version(PyObject *module, PyObject *none) { return PyUnicode_FromString(gpc_version()); }

static PyMethodDef functions[] = {
    {"new_context", new_context, METH_NOARGS},
    {"new_job", new_job, METH_VARARGS},
    {"new_index", new_index, METH_VARARGS},
    {"new_query", new_query, METH_VARARGS},
    {"set", set, METH_VARARGS},
    {"set_field", set_field, METH_VARARGS},
    {"collect_field", collect_field, METH_VARARGS},
    {"take_field", take_field, METH_VARARGS},
    {"keep_keys", keep_keys, METH_O},
    {"finish_keys", finish_keys, METH_VARARGS},
    {"merge_lists", merge_lists, METH_VARARGS},
    {"run", run, METH_VARARGS},
    {"texts", texts, METH_O},
    {"options", options, METH_VARARGS},
    {"version", version, METH_NOARGS},
    {NULL},
};

static int add_operand_functions(PyObject *module) { return PyModule_AddFunctions(module, gpc_operand_functions); }

/* Threads share only contexts and indexes, which have their own locks. */
static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, add_operand_functions},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0},
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): Python fixes the name */
PyMODINIT_FUNC PyInit__engine(void) {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_engine", .m_methods = functions, .m_slots = slots};
    return PyModuleDef_Init(&module);
}
