/* Which image of an index skopeo takes: the host's, and failing that one of WebAssembly. */
#pragma once

/* Calls `attempt` with skopeo's flags for each platform in turn, while it fails for want of an
 * image. The flags are words with spaces between. If no platform has one, the error is the host's.
 */
int platform_try_each(int (*attempt)(const char *flags, void *context), void *context);
