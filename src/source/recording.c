#include "recording/reader.h"
#include "source/format.h"

static struct recording_file file_of(struct input *input)
{
    return (struct recording_file){input->name, input->stream < 0 ? input->name : NULL,
                                   &input->content};
}

static int survey(struct input *input, struct buffer *id, struct span *extent, struct error *error)
{
    struct recording_file file = file_of(input);

    if (!file.path && input_read_rest(input, error))
        return -1;
    return recording_survey(&file, id, extent, error);
}

static int read_windows(struct input *input, const struct buffer *windows,
                        struct topology *topology, struct error *error)
{
    struct recording_file file = file_of(input);

    return recording_read(&file, windows, topology, error);
}

const struct source_format recording_source = {recording_recognize, survey, read_windows};
