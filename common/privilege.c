#include "common/privilege.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int privilege_keep_only(uint64_t wanted, struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets) < 0)
		return error_from_errno(error, "cannot read capabilities");
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		uint32_t kept = sets[i].permitted & (uint32_t)(wanted >> 32 * i);

		sets[i] = (struct __user_cap_data_struct){ kept, kept, kept };
	}
	if (syscall(SYS_capset, &header, sets) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_from_errno(error, "cannot drop capabilities");
	/* This fails for those that the process never had, which is as it should be. */
	for (unsigned long bit = 0; bit < 64; bit++)
		if (wanted >> bit & 1)
			prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0);
	return 0;
}
