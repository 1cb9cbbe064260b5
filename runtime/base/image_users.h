/* Who uses a stored image. An image does not list its users, who may die without a word, but the
 * folders that hold them: state roots and snapshot stores. A user is a subfolder of one of those
 * with a JSON file that names the image's root, so nothing needs to be unregistered. */
#pragma once

#include "base/list.h"

/* An image's folder is IMAGE_PREFIX and its id, and holds these. */
#define IMAGE_PREFIX "sha256-"
#define IMAGE_ROOT "rootfs"
#define IMAGE_USERS "users"       /* links to the folders that hold its users */
#define IMAGE_RECORD "image.json" /* also its lock */

enum { IMAGE_ID_LENGTH = 64 };

/* Notes that `folder` is about to hold a user of `root`, and keeps the image locked until this
 * process ends. Does nothing if `root` is NULL or not the root of one of the caller's images. */
int image_users_add(const char *root, const char *folder);

/* The paths of the users of the image whose folder is `image`: in the folders that were noted, and
 * in `usual`. */
int image_users_find(const char *image, string_list usual, string_list *users);
