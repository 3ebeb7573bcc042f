/* Puts Python's small objects on huge pages, where Linux offers them.
 *
 * An analysis touches hundreds of megabytes once, and ordinary pages cost it a fault for every
 * four kilobytes. Python asks for its arenas a megabyte at a time, which is half a huge page, so
 * they are mapped in aligned pairs here. Python's own function unmaps them, as it always does.
 */

#include <Python.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

#ifdef MADV_HUGEPAGE
#define ARENA ((size_t)1 << 20)
#define PAIR (2 * ARENA)

static PyObjectArenaAllocator usual;
static char *spare; /* The second of a pair. The interpreter's lock guards it. */

static void *allocate(void *context, size_t size) {
    if (size != ARENA) {
        return usual.alloc(context, size);
    }
    char *arena = spare;
    spare = NULL;
    if (arena) {
        return arena;
    }
    char *room = mmap(NULL, 2 * PAIR, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        return usual.alloc(context, size);
    }
    size_t before = -(uintptr_t)room % PAIR;
    arena = room + before;
    if (before) {
        munmap(room, before);
    }
    munmap(arena + PAIR, PAIR - before);
    madvise(arena, PAIR, MADV_HUGEPAGE);
    spare = arena + ARENA;
    return arena;
}
#endif

static PyObject *use_huge_pages(PyObject *module, PyObject *nothing) {
#ifdef MADV_HUGEPAGE
    if (!usual.alloc) {
        PyObject_GetArenaAllocator(&usual);
        PyObjectArenaAllocator paired = {usual.ctx, allocate, usual.free};
        PyObject_SetArenaAllocator(&paired);
    }
#endif
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"use_huge_pages", use_huge_pages, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ascendlint.arenas", NULL, -1, functions};

PyMODINIT_FUNC PyInit_arenas(void) { return PyModule_Create(&definition); }
