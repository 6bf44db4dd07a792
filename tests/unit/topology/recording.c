/* Recordings that are written in peace, and what may be in their way or happen to them later. */
#include "recordings.h"

#include <sys/utsname.h>

TEST(what_is_written_is_read)
{
    record(25, false);
    assert_int_equal(count_files(), 1);
    assert_int_equal(check_seconds(PATH, CAPTURE_COMPLETE), 25);
    assert_int_equal(count_files(), 1);
}

TEST(an_empty_recording_names_its_host)
{
    struct utsname system;

    record(0, false);
    uname(&system);

    AUTO_TOPOLOGY *found = read_all(PATH);
    const struct host_row *host = table_first(&found->hosts);
    assert_string_equal(host->name, system.nodename);
    assert_string_equal(host->kernel, system.release);
    assert_int_equal(strlen(host->recording), 32);
    assert_false(span_is_known(found->window));
}

TEST(a_window_takes_whole_buckets)
{
    record(35, false);

    AUTO_TOPOLOGY *found =
        read_window(PATH, (struct span){EPOCH + 13 * SECOND, EPOCH + 30 * SECOND});
    CLEANUP(coverage_free) struct coverage coverage = coverage_of(found);
    uint64_t calls = 0;
    TABLE_EACH(const struct edge_row, row, &found->edges)
        calls += row->tally.count;
    assert_int_equal(calls, 20 * 200);
    assert_int_equal(coverage.lost, 20 * 3);
    assert_int_equal(found->window.start, EPOCH + 10 * SECOND);
    assert_int_equal(found->window.end, EPOCH + 30 * SECOND);
}

TEST(a_file_is_replaced_only_when_asked)
{
    record(2, false);
    assert_null(recorder_create(PATH, false, &error));
    assert_error_has("--force");
    assert_int_equal(link(PATH, "other.db"), 0);
    record(1, true);
    assert_int_equal(check_seconds(PATH, CAPTURE_COMPLETE), 1);
    assert_int_equal(check_seconds("other.db", CAPTURE_COMPLETE), 2);
}

TEST(only_a_regular_file_is_replaced)
{
    static const char *const refusals[][2] = {
        {"link", "symbolic link"},      {"dangling", "symbolic link"},
        {"pipe", "not a regular file"}, {"directory", "not a regular file"},
        {"missing/a.db", "No such"},    {"-", "name of a file"},
        {"", "name of a file"},
    };

    record(1, false);
    assert_int_equal(symlink(PATH, "link") || symlink("nowhere", "dangling") ||
                         mkfifo("pipe", 0600) || mkdir("directory", 0700),
                     0);
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_null(recorder_create(refusals[i][0], true, &error));
        assert_error_has(refusals[i][1]);
    }
    assert_int_equal(count_files(), 5);
    assert_int_equal(check_seconds("link", CAPTURE_COMPLETE), 1);
}

TEST(stale_companions_are_removed_and_not_followed)
{
    CLEANUP(buffer_free) struct buffer content = {0};

    write_file("precious", text_of("keep"));
    write_file(PATH "-journal", text_of("stale"));
    assert_int_equal(symlink("precious", PATH "-wal") || link("precious", PATH "-shm"), 0);
    record(1, false);
    assert_int_equal(count_files(), 2);
    assert_works(buffer_append_file(&content, "precious", 100, &error));
    assert_string_equal(buffer_string(&content), "keep");
}

TEST(any_path_will_do)
{
    static const char *const paths[] = {":memory:", "file:a?mode=ro#%41", "linked/a b.db"};

    assert_int_equal(symlink(".", "linked"), 0);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct recorder *recorder = recorder_create(paths[i], false, &error);

        assert_works(!recorder || record_second(recorder, 0) || recorder_close(recorder, &error));
        assert_int_equal(check_seconds(paths[i], CAPTURE_COMPLETE), 1);
    }
}

TEST(under_sudo_the_files_belong_to_the_user)
{
    static const char *const paths[] = {PATH, PATH "-wal", PATH "-shm"};

    if (geteuid() != 0) {
        print_message("only root can give a file away\n");
        skip();
    }
    setenv("SUDO_UID", "1234", 1);
    setenv("SUDO_GID", "5678", 1);

    struct recorder *recorder = start_recording(false);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;

        assert_int_equal(stat(paths[i], &status), 0);
        assert_int_equal(status.st_uid, 1234);
        assert_int_equal(status.st_gid, 5678);
    }
    assert_works(recorder_close(recorder, &error));
}

TEST(a_truncated_file_is_refused)
{
    struct stat status;

    record(2, false);
    assert_int_equal(stat(PATH, &status), 0);
    for (off_t size = status.st_size - 256; size > 0; size -= 256) {
        assert_int_equal(truncate(PATH, size), 0);
        if (read_all(PATH))
            fail_msg("%jd of %jd bytes were accepted", (intmax_t)size, (intmax_t)status.st_size);
        assert_error_has(PATH " is damaged");
    }
}

/* A changed digit cannot be noticed, so this looks only for crashes and unexplained refusals. */
TEST(damage_anywhere_is_survived)
{
    CLEANUP(buffer_free) struct buffer sound = {0};
    uint64_t seed = 4;
    int refused = 0;

    record(1, false);
    assert_works(buffer_append_file(&sound, PATH, 1 << 24, &error));
    for (int round = 0; round < 400; round++) {
        CLEANUP(buffer_free) struct buffer damaged = {0};

        buffer_append(&damaged, sound.data, sound.length);
        for (int i = 0; i <= round % 16; i++) {
            size_t offset = next_random(&seed) % damaged.length;

            damaged.data[offset] = (char)next_random(&seed);
        }
        write_file(PATH, buffer_text(&damaged));
        error.message[0] = '\0';

        AUTO_TOPOLOGY *found = read_all(PATH);
        if (found)
            free(describe(found));
        else
            assert_error_has(PATH);
        refused += !found;
    }
    assert_in_range(refused, 40, 396);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_NEW_DIRECTORY(what_is_written_is_read),
        IN_NEW_DIRECTORY(an_empty_recording_names_its_host),
        IN_NEW_DIRECTORY(a_window_takes_whole_buckets),
        IN_NEW_DIRECTORY(a_file_is_replaced_only_when_asked),
        IN_NEW_DIRECTORY(only_a_regular_file_is_replaced),
        IN_NEW_DIRECTORY(stale_companions_are_removed_and_not_followed),
        IN_NEW_DIRECTORY(any_path_will_do),
        IN_NEW_DIRECTORY(under_sudo_the_files_belong_to_the_user),
        IN_NEW_DIRECTORY(a_truncated_file_is_refused),
        IN_NEW_DIRECTORY(damage_anywhere_is_survived),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
