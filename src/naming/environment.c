/*
 * /proc/PID/environ shows the memory where the environment first lay. nginx and php-fpm copy it to
 * the heap and write their title over the original, so there the C library's `environ` is followed
 * instead. Their workers then clear that too, which leaves only the master's.
 *
 * Every file is opened from the process's /proc directory, so a reused PID cannot mix two
 * processes.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary/relocations.h"
#include "naming/services.h"

#define PREFIX "OTEL_SERVICE_NAME="
#define MAX_ENTRY_LENGTH 512
#define MAX_VARIABLES 8192
#define MAX_FILE_SIZE (4U << 20)

static int open_process(long pid)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%ld", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool read_file(int process, const char *name, struct buffer *content)
{
    AUTO_CLOSE int file = openat(process, name, O_RDONLY | O_CLOEXEC);
    char block[16384];
    ssize_t length = -1;

    while (file >= 0 && content->length < MAX_FILE_SIZE &&
           (length = read(file, block, sizeof(block))) > 0)
        buffer_append(content, block, (size_t)length);
    return length >= 0;
}

static char *value_of(struct text entry)
{
    struct text value = text_skip(entry, strlen(PREFIX));

    if (!text_starts_with(entry, PREFIX) || !value.length)
        return NULL;
    return string_format(
        "%.*s", value.length < MAX_ENTRY_LENGTH ? (int)value.length : MAX_ENTRY_LENGTH, value.data);
}

/* Returns 0 if it is unknown. */
static uint64_t entry_point_of(int process)
{
    CLEANUP(buffer_free) struct buffer vector = {0};

    read_file(process, "auxv", &vector);
    for (size_t i = 0; i < BUFFER_COUNT(&vector, Elf64_auxv_t); i++) {
        if (BUFFER_ITEMS(&vector, Elf64_auxv_t)[i].a_type == AT_ENTRY)
            return BUFFER_ITEMS(&vector, Elf64_auxv_t)[i].a_un.a_val;
    }
    return 0;
}

static uint64_t read_pointer(int memory, uint64_t address)
{
    uint64_t pointer;

    return pread(memory, &pointer, sizeof(pointer), (off_t)address) == sizeof(pointer) ? pointer
                                                                                       : 0;
}

/* The address of the process's `environ`, or 0. */
static uint64_t locate_environ(int process, int memory)
{
    AUTO_CLOSE int file = openat(process, "exe", O_RDONLY | O_CLOEXEC);
    CLEANUP(image_close) struct image image = {0};
    struct imported_variable variable;
    uint64_t entry = entry_point_of(process);

    if (file < 0 || !entry || !image_open(&image, file) ||
        !(find_imported_variable(&image, "__environ", &variable) ||
          find_imported_variable(&image, "environ", &variable)))
        return 0;

    uint64_t address = variable.address + entry - image.entry;
    return variable.is_indirect ? read_pointer(memory, address) : address;
}

static char *search_memory(int process)
{
    AUTO_CLOSE int memory = openat(process, "mem", O_RDONLY | O_CLOEXEC);
    uint64_t variable = memory < 0 ? 0 : locate_environ(process, memory);
    uint64_t list = variable ? read_pointer(memory, variable) : 0;

    for (size_t i = 0; list && i < MAX_VARIABLES; i++) {
        uint64_t string = read_pointer(memory, list + i * sizeof(uint64_t));
        char entry[MAX_ENTRY_LENGTH];
        ssize_t length = string ? pread(memory, entry, sizeof(entry), (off_t)string) : -1;

        if (length < 0)
            break;
        char *name = value_of(text_of_field(entry, (size_t)length));
        if (name)
            return name;
    }
    return NULL;
}

static int open_parent(int process)
{
    static const char label[] = "\nPPid:";
    CLEANUP(buffer_free) struct buffer status = {0};

    read_file(process, "status", &status);
    const char *line = strstr(buffer_string(&status), label);
    return line ? open_process(strtol(line + strlen(label), NULL, 10)) : -1;
}

static bool run_one_executable(int first, int second)
{
    struct stat one, other;

    return fstatat(first, "exe", &one, 0) == 0 && fstatat(second, "exe", &other, 0) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

char *environment_service_name(int proc_pid, bool is_parent_in_scope)
{
    AUTO_CLOSE int process = open_process(proc_pid);
    CLEANUP(buffer_free) struct buffer original = {0};

    if (process < 0 || !read_file(process, "environ", &original))
        return NULL;

    /* A title leaves padding behind. An empty environment cannot show whether it has moved. */
    bool is_overwritten = !original.length;
    for (struct text rest = buffer_text(&original); rest.length;) {
        struct text entry = text_take(&rest, '\0');

        if (text_starts_with(entry, PREFIX))
            return value_of(entry);
        is_overwritten |= !memchr(entry.data, '=', entry.length);
    }
    if (!is_overwritten)
        return NULL;

    char *name = search_memory(process);
    if (name || !original.length || !is_parent_in_scope)
        return name;

    AUTO_CLOSE int master = open_parent(process);
    return master >= 0 && run_one_executable(process, master) ? search_memory(master) : NULL;
}
