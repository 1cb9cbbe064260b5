/* The user and group that own nothing, and that Linux shows for an id which is not mapped. */
#pragma once

enum { NOBODY = 65534 };
