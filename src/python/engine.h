/* What the files of gpucomp._engine share. */
#pragma once

/* Free-threaded Python has no limited API. */
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030A0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "gpucomp.h"

#define JOB "gpucomp job"

/* A converter for PyArg_ParseTuple, from a job's capsule. */
static inline int to_job(PyObject *capsule, void *job) {
    return (*(void **)job = PyCapsule_GetPointer(capsule, JOB)) != NULL;
}

/* A converter for PyArg_ParseTuple, from an int. */
static inline int to_address(PyObject *number, void *address) {
    return (*(void **)address = PyLong_AsVoidPtr(number)) != NULL || !PyErr_Occurred();
}

/* The functions of operands.c. */
extern PyMethodDef gpc_operand_functions[];
