/* What the tests of recordings share. Each runs in a new directory, and records to run.db. */
#pragma once

#include "unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/reader.h"
#include "recording/recorder.h"
#include "samples.h"

#define PATH "run.db"
#define IN_NEW_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, enter_new, remove_current)

static struct error error;

#define assert_works(call)                 \
    do {                                   \
        if (call)                          \
            fail_msg("%s", error.message); \
    } while (0)

#define assert_error_has(words)                                \
    do {                                                       \
        if (!strstr(error.message, words))                     \
            fail_msg("'%s' lacks '%s'", error.message, words); \
    } while (0)

static inline int enter_new(void **state)
{
    char *directory = string_format("%s/callmap-test-XXXXXX", P_tmpdir);

    *state = directory;
    umask(022);
    unsetenv("SUDO_UID");
    return !mkdtemp(directory) || chmod(directory, 0755) || chdir(directory);
}

static inline int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                               int type __attribute__((unused)),
                               struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

static inline int remove_current(void **state)
{
    AUTO_FREE char *directory = *state;

    return chdir("/") || nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static inline int count_files(void)
{
    DIR *directory = opendir(".");
    int count = 0;

    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count - 2;
}

static inline void write_file(const char *path, struct text content)
{
    AUTO_CLOSE int file = creat(path, 0644);

    assert_true(file >= 0 && write(file, content.data, content.length) == (ssize_t)content.length);
}

static inline struct topology *traffic_of(int first_second, int end_second)
{
    struct topology *topology = topology_new();

    for (int second = first_second; second < end_second; second++)
        add_second(topology, second);
    return topology;
}

static inline int record_second(struct recorder *recorder, int second)
{
    return recorder_add(recorder, EPOCH + second * SECOND, traffic_of(second, second + 1), &error);
}

static inline struct recorder *start_recording(bool overwrite)
{
    struct recorder *recorder = recorder_create(PATH, overwrite, &error);

    assert_works(!recorder);
    return recorder;
}

static inline void record(int seconds, bool overwrite)
{
    struct recorder *recorder = start_recording(overwrite);

    for (int second = 0; second < seconds; second++)
        assert_works(record_second(recorder, second));
    assert_works(recorder_close(recorder, &error));
}

/* NULL if it cannot be read. */
static inline struct topology *read_window(const char *path, struct span window)
{
    struct buffer windows = {(char *)&window, sizeof(window)};
    struct topology *topology = topology_new();

    if (recording_read(&(struct recording_file){path, path}, &windows, topology, &error) == 0)
        return topology;
    topology_free(topology);
    return NULL;
}

static inline struct topology *read_all(const char *path)
{
    return read_window(path, (struct span){0, INT64_MAX});
}

/* Checks that the file holds whole seconds from the first on, and returns how many. */
static inline int check_seconds(const char *path, enum capture_state expected_state)
{
    AUTO_TOPOLOGY *found = read_all(path);

    if (!found) {
        fail_msg("%s", error.message);
        return 0;
    }

    int seconds = (int)((found->window.end - found->window.start) / SECOND);
    AUTO_TOPOLOGY *expected = traffic_of(0, seconds);
    const struct host_row *host = table_first(&found->hosts);
    assert_same_topology(found, expected);
    assert_int_equal(host->state, expected_state);
    return seconds;
}
