/*
 * Everything here hangs from runtime.firstmoduledata. Sections cannot stand in for it: an external
 * linker puts C code at the start of .text, and merges the function table into other sections.
 *
 * No symbol names it in a stripped file, so it is found by its shape, and then checked against the
 * function table that it points to. The shape is that of its slices' lengths, since a PIE's
 * pointers may be zero in the file.
 */
#include "binary/go_functions.h"

#include <string.h>
#include <sys/param.h>

#include "binary/relocations.h"

/* Several times what the largest real programs need. */
#define MAX_SEARCHED (64U << 20)
#define MAX_NAMES_SIZE (128U << 20)
#define MAX_FUNCTIONS (2U << 20)
#define MAX_CANDIDATES 4
#define MAX_MATCHES 32
#define MAX_NAME_LENGTH 128

#define MAGIC_1_16 0xfffffffaU /* entries are addresses */
#define MAGIC_1_18 0xfffffff0U /* entries are 32-bit offsets from the module's text */
#define MAGIC_1_20 0xfffffff1U

struct slice {
    uint64_t address, length, capacity;
};

/* The start of runtime.moduledata, which is the same from Go 1.16 to 1.26. */
struct module {
    uint64_t header;
    struct slice names, units, files, pc_tables, records, index;
    uint64_t buckets;
    uint64_t lowest_pc, highest_pc;
    uint64_t text, text_end;
};

/* The start of runtime.pcHeader. */
struct table_header {
    uint32_t magic;
    uint8_t padding[2];
    uint8_t instruction_quantum;
    uint8_t pointer_size;
    uint64_t function_count;
};

struct search {
    const struct image *image;
    const char *const *names;
    struct extent *functions;
    size_t count;

    struct module module;
    size_t entry_size;
    struct {
        uint32_t offset; /* among the module's names */
        size_t wanted;
    } matches[MAX_MATCHES];
    size_t match_count;
};

static bool is_whole(const struct slice *slice)
{
    return slice->length && slice->length == slice->capacity;
}

static bool has_module_shape(const struct module *module)
{
    return is_whole(&module->names) && is_whole(&module->units) && is_whole(&module->files) &&
           is_whole(&module->pc_tables) && is_whole(&module->records) && is_whole(&module->index) &&
           module->index.length <= MAX_FUNCTIONS && module->names.length <= MAX_NAMES_SIZE &&
           module->records.length / 32 > module->index.length &&
           module->names.length > module->index.length;
}

static bool accept_module(struct search *search, uint64_t address)
{
    struct module *module = &search->module;
    struct table_header header;

    if (!module->header)
        relocate_words(search->image, address, (uint64_t *)module,
                       sizeof(*module) / sizeof(uint64_t));
    if (image_read(search->image, module->header, &header, sizeof(header)) != sizeof(header))
        return false;
    search->entry_size = header.magic == MAGIC_1_16 ? sizeof(uint64_t) : sizeof(uint32_t);
    /* The index has one more row, for the end of the last function. */
    return (header.magic == MAGIC_1_16 || header.magic == MAGIC_1_18 ||
            header.magic == MAGIC_1_20) &&
           header.pointer_size == sizeof(uint64_t) &&
           header.function_count + 1 == module->index.length && module->text < module->text_end;
}

static bool search_for_module(struct search *search, uint64_t start, uint64_t end)
{
    struct window window;
    int candidates = 0;

    window_start(&window, search->image);
    end = MIN(end, start + MAX_SEARCHED);
    for (uint64_t at = roundup(start, 8); at < end && candidates < MAX_CANDIDATES; at += 8) {
        if (!window_read(&window, at, &search->module, sizeof(search->module)))
            return false;
        if (!has_module_shape(&search->module))
            continue;
        if (accept_module(search, at))
            return true;
        candidates++;
    }
    return false;
}

/* Linkers put it soon after the build information, though nothing obliges them to. */
static bool find_module(struct search *search, uint64_t build_address)
{
    const struct segment *data = image_segment_at(search->image, build_address);

    return data &&
           (search_for_module(search, build_address, data->extent.address + data->extent.size) ||
            search_for_module(search, data->extent.address, build_address));
}

static void match_name(struct search *search, struct text name, uint64_t offset)
{
    for (size_t i = 0; i < search->count && search->match_count < MAX_MATCHES; i++) {
        if (name.data[0] == search->names[i][0] && text_is(name, search->names[i])) {
            search->matches[search->match_count].offset = (uint32_t)offset;
            search->matches[search->match_count++].wanted = i;
        }
    }
}

static bool find_names(struct search *search)
{
    const struct slice *names = &search->module.names;
    struct window window;
    bool starts_name = true;

    window_start(&window, search->image);
    for (uint64_t offset = 0; offset < names->length;) {
        size_t needed = MIN(MAX_NAME_LENGTH, names->length - offset);
        struct text view = window_view(&window, names->address + offset, needed);

        if (view.length < needed)
            return false;
        struct text name = text_of_field(view.data, view.length);
        bool is_ended = name.length < view.length;
        if (starts_name && is_ended)
            match_name(search, name, offset);
        starts_name = is_ended;
        offset += name.length + is_ended;
    }
    return true;
}

/* Reads an entry or an offset, whose width depends on the release. */
static bool read_field(const struct search *search, struct window *window, uint64_t address,
                       uint64_t *value)
{
    *value = 0;
    return window_read(window, address, value, search->entry_size);
}

static bool read_code_extent(const struct search *search, uint64_t row, struct extent *code)
{
    const struct module *module = &search->module;
    uint64_t fields[3] = {0}; /* this row's entry and record, and the next row's entry */

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        image_read(search->image, row + i * search->entry_size, &fields[i], search->entry_size);
    if (search->entry_size == sizeof(uint32_t)) {
        fields[0] += module->text;
        fields[2] += module->text;
    } else if (!fields[0]) {
        relocate_words(search->image, row, fields, COUNT_OF(fields));
    }
    const struct segment *segment = image_segment_at(search->image, fields[0]);
    *code = (struct extent){fields[0], fields[2] - fields[0]};
    return segment && segment->is_executable && module->text <= fields[0] &&
           fields[0] < fields[2] && fields[0] < module->text_end;
}

/* Each row of the index holds a function's entry and the place of its record, which names it. */
static bool find_code(struct search *search)
{
    const struct module *module = &search->module;
    struct window index, records;
    size_t missing = search->match_count;
    uint64_t previous = 0;

    window_start(&index, search->image);
    window_start(&records, search->image);
    for (uint64_t i = 0; missing && i + 1 < module->index.length; i++) {
        uint64_t row = module->index.address + i * 2 * search->entry_size;
        uint64_t record;
        uint32_t name;

        /* Records lie in order. Insisting on that bounds the reading. */
        if (!read_field(search, &index, row + search->entry_size, &record) || record <= previous ||
            record >= MIN(module->records.length, MAX_FUNCTIONS * UINT64_C(128)) ||
            !window_read(&records, module->records.address + record + search->entry_size, &name,
                         sizeof(name)))
            return false;
        previous = record;
        for (size_t j = 0; j < search->match_count; j++) {
            struct extent *function = &search->functions[search->matches[j].wanted];

            if (search->matches[j].offset != name || function->size)
                continue;
            if (!read_code_extent(search, row, function))
                return false;
            missing--;
        }
    }
    return true;
}

int go_find_functions(const struct image *image, uint64_t build_address, const char *const *names,
                      struct extent *functions, size_t count, struct error *error)
{
    struct search search = {.image = image, .names = names, .functions = functions, .count = count};

    memset(functions, 0, count * sizeof(*functions));
    if (!find_module(&search, build_address))
        return fail(error, "the Go runtime's module data is missing or damaged");
    if (!find_names(&search) || !find_code(&search))
        return fail(error, "the Go function table is cut short or damaged");
    return 0;
}
