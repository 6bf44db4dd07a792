#include "binary/go_build.h"

#include <string.h>
#include <sys/param.h>

#include "binary/relocations.h"

#define MAGIC "\xff Go buildinf:"
#define ALIGNMENT 16
#define FLAG_INLINE_STRINGS 2
#define MAX_SEARCHED (16U << 20)

struct build_header {
    char magic[sizeof(MAGIC) - 1];
    uint8_t pointer_size;
    uint8_t flags;
    char pointers[16]; /* before Go 1.18, the first points to the version's string header */
};

/* Only a file with no section headers is searched, so that other programs cost next to nothing. */
static uint64_t search_data(const struct image *image)
{
    size_t budget = MAX_SEARCHED / ALIGNMENT;
    struct window window;

    window_start(&window, image);
    BUFFER_EACH(const struct segment, segment, &image->segments) {
        uint64_t end = segment->extent.address + segment->extent.size;

        if (!segment->is_writable)
            continue;
        for (uint64_t at = roundup(segment->extent.address, ALIGNMENT); at < end && budget;
             at += ALIGNMENT, budget--) {
            struct text view = window_view(&window, at, ALIGNMENT);

            if (view.length < ALIGNMENT)
                break;
            if (memcmp(view.data, MAGIC, sizeof(MAGIC) - 1) == 0)
                return at;
        }
    }
    return 0;
}

static uint64_t read_word(const struct image *image, uint64_t address)
{
    uint64_t word = 0;

    image_read(image, address, &word, image->pointer_size);
    return word;
}

static uint64_t read_pointer(const struct image *image, uint64_t address)
{
    uint64_t pointer = read_word(image, address);

    if (!pointer)
        relocate_words(image, address, &pointer, 1);
    return pointer;
}

static struct extent locate_version(const struct image *image, uint64_t address, uint8_t flags)
{
    if (flags & FLAG_INLINE_STRINGS) {
        uint64_t start = address + sizeof(struct build_header);
        uint8_t length[2] = {0};

        /* A varint. Whatever needs its second byte is longer than what is kept. */
        image_read(image, start, length, sizeof(length));
        return (struct extent){start + (length[0] & 0x80 ? 2 : 1), length[0]};
    }
    uint64_t string = read_pointer(image, address + offsetof(struct build_header, pointers));
    return (struct extent){read_pointer(image, string),
                           read_word(image, string + image->pointer_size)};
}

bool go_read_build(const struct image *image, struct go_build *build)
{
    struct build_header header;
    struct extent section;

    *build = (struct go_build){0};
    if (image_find_section(image, ".go.buildinfo", &section))
        build->address = section.address;
    else if (image_has_sections(image))
        return image_find_section(image, ".gopclntab", &section) ||
               image_find_section(image, ".note.go.buildid", &section);
    else
        build->address = search_data(image);
    if (!build->address)
        return false;

    if (image_read(image, build->address, &header, sizeof(header)) == sizeof(header) &&
        memcmp(header.magic, MAGIC, sizeof(header.magic)) == 0) {
        struct extent version = locate_version(image, build->address, header.flags);

        image_read(image, version.address, build->version,
                   MIN(version.size, sizeof(build->version) - 1));
    }
    return true;
}

unsigned go_minor_version(const char *version)
{
    static const char prefix[] = "go1.";
    uint64_t minor;

    if (!text_starts_with(text_of(version), prefix))
        return 0;
    const char *digits = version + strlen(prefix);
    if (!text_to_number((struct text){digits, strspn(digits, "0123456789")}, &minor) || minor > 999)
        return 0;
    return (unsigned)minor;
}
