/* What we need of the kernel before anything else. */
#pragma once

#define KERNEL_OLDEST "5.10"

/* Refuses a release, as uname gives it, that is older than KERNEL_OLDEST. */
int host_check_release(const char *release);
int host_check_kernel(void);

/* The runtime's own /proc, which no container can mount over. */
int host_open_proc(void);
/* One write below that handle, crossing no mount. */
int host_write_proc(int proc, const char *path, const char *text);
