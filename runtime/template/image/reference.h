/* How people name an image. */
#pragma once

enum image_source { SOURCE_REGISTRY, SOURCE_LAYOUT, SOURCE_ARCHIVE };

struct image_reference {
    enum image_source source;
    const char *name; /* as the store knows it: with a tag or digest, or with an absolute path */
    const char *path; /* of a layout or an archive */
    const char *tag;  /* which of the images at that path, or NULL for its only one */
};

int image_reference_parse(const char *text, struct image_reference *reference);

/* Text that changes whenever a layout or an archive does, or NULL with an error. Reads no layer. */
const char *image_reference_stamp(const struct image_reference *reference);
